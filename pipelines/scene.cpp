#include "scene.h"

#include <gst/app/app.h>

#include <array>
#include <cmath>

#include "core/error.h"
#include "runtime/handles.h"

namespace cudafx::examples {
namespace {

constexpr int kFramesPerSecond = 30;
constexpr int kRoad = 600;

// Colours are 0xRRGGBB. `shade` returns kClear where it draws nothing.
constexpr int kClear = -1;

template <class Shade>
void draw(uint8_t* pixels, Rect area, const Shade& shade) {
  area = area.intersection(Rect::of(kSceneSize));
  for (int y = area.y; y < area.bottom(); ++y) {
    for (int x = area.x; x < area.right(); ++x) {
      const int colour = shade(x, y);
      if (colour != kClear)
        write_bytes(pixels + 4 * (y * kSceneSize.width + x), colour | 0xFF000000, 4);
    }
  }
}

void draw_land(uint8_t* pixels) {
  for (int x = 0; x < kSceneSize.width; ++x) {
    const double far = 430 + 45 * std::sin(x / 170.0) + 14 * std::sin(x / 53.0);
    const double near = 520 + 28 * std::sin(x / 240.0 + 2);
    draw(pixels, {x, 0, 1, kSceneSize.height}, [&](int, int y) {
      if (y >= kRoad) return std::abs(y - 690) < 4 && x % 160 < 70 ? 0xF0F0E0 : 0x45474D;
      if (y > near) return 0x4E8F3A;
      return y > far ? 0x3C6E59 : (90 + y / 4) << 16 | (150 + y / 6) << 8 | 240;
    });
  }
}

void draw_balloon(uint8_t* pixels, int centre_x, int centre_y, int radius, int stripe) {
  draw(pixels, {centre_x - radius, centre_y - radius, 2 * radius, 3 * radius}, [&](int x, int y) {
    const double across = 1.0 * (x - centre_x) / radius;
    const double down = 1.0 * (y - centre_y) / radius;
    if (std::hypot(across, down) < 1) {
      return static_cast<int>(5 + 3.2 * std::asin(across / std::sqrt(1 - down * down))) % 2 == 0
                 ? stripe
                 : 0xFFF8E8;
    }
    if (down > 1.3 && down < 1.55 && std::abs(across) < 0.16) return 0x7A4A21;
    return down > 0.8 && down < 1.3 && std::abs(std::abs(across) - (1.0 - 0.66 * down)) < 0.02
               ? 0x30241A
               : kClear;
  });
}

void draw_car(uint8_t* pixels, const Rect& plate) {
  const int left = plate.x - 80;
  draw(pixels, {left + 50, 540, 160, 50},
       [&](int x, int y) { return y > 548 && (x - left - 50) % 76 > 8 ? 0xBFE3F5 : 0xC8312B; });
  draw(pixels, {left, 585, 270, 62}, [](int, int) { return 0xC8312B; });
  for (const int axle : {left + 42, left + 228}) {
    draw(pixels, {axle - 26, 624, 52, 52}, [&](int x, int y) {
      const double reach = std::hypot(x - axle, y - 650);
      return reach > 25 ? kClear : reach > 11 ? 0x151515 : 0xBBBBBB;
    });
  }
  // Digits of 3x5 cells, an octal digit a row.
  constexpr std::array kDigits = {071747, 075557, 055711, 074757};
  draw(pixels, plate, [&](int x, int y) {
    const int column = (x - plate.x) / 6 - 1;
    const int row = (y - plate.y) / 6 - 1;
    const bool on_digit = column >= 0 && column < 16 && column % 4 < 3 && row >= 0 && row < 5;
    return on_digit && (kDigits[column / 4] >> (3 * (4 - row) + 2 - column % 4) & 1) != 0
               ? 0x101010
               : 0xFFE45C;
  });
}

GstBuffer* draw_frame(int frame) {
  const gsize bytes = 4 * kSceneSize.width * kSceneSize.height;
  auto* pixels = static_cast<uint8_t*>(g_malloc(bytes));
  draw_land(pixels);
  draw_balloon(pixels, 210 + frame / 3, 210 - frame / 5, 110, 0xE2571E);
  draw_balloon(pixels, 700, 150 + frame / 6, 60, 0x7B3FB5);
  draw_balloon(pixels, 1090 - frame / 4, 250, 85, 0x0E8A8A);
  draw_car(pixels, plate_in(frame));
  GstBuffer* buffer = gst_buffer_new_wrapped(pixels, bytes);
  buffer->pts = frame * GST_SECOND / kFramesPerSecond;
  buffer->duration = GST_SECOND / kFramesPerSecond;
  return buffer;
}

}  // namespace

Rect plate_in(int frame) {
  return {380 + 4 * frame, 594, 102, 42};
}

void play_scene(GstElement* appsrc, int frames) {
  const std::string caps =
      concat("video/x-raw,format=BGRx,width=", kSceneSize.width, ",height=", kSceneSize.height,
             ",framerate=", kFramesPerSecond, "/1");
  g_object_set(appsrc, "caps", gst::CapsPtr(gst_caps_from_string(caps.c_str())).get(), "format",
               GST_FORMAT_TIME, nullptr);
  gst_app_src_set_duration(GST_APP_SRC(appsrc), frames * GST_SECOND / kFramesPerSecond);

  struct Progress {
    int next;
    int frames;
  };
  GstAppSrcCallbacks callbacks{};
  callbacks.need_data = [](GstAppSrc* source, guint /*bytes*/, gpointer data) {
    auto& progress = *static_cast<Progress*>(data);
    if (progress.next < progress.frames) {
      gst_app_src_push_buffer(source, draw_frame(progress.next++));
    } else {
      gst_app_src_end_of_stream(source);
    }
  };
  gst_app_src_set_callbacks(GST_APP_SRC(appsrc), &callbacks, new Progress{0, frames},
                            [](gpointer data) { delete static_cast<Progress*>(data); });
}

}  // namespace cudafx::examples
