#include "bench/table.h"

namespace cudafx::test {
namespace {

constexpr Size k1080p{1920, 1080};

// Adds the boxes of `box_at(frame, index)` to each input.
std::function<void(GstBuffer*)> with_boxes(int count, const std::function<Rect(int, int)>& box_at) {
  return [=](GstBuffer* buffer) {
    const int frame = static_cast<int>((buffer->pts * 30 + 30) / GST_SECOND);
    for (int i = 0; i < count; ++i) {
      const auto [x, y, width, height] = box_at(frame, i);
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", x, y, width, height);
    }
  };
}

// Back and forth, a pixel a frame.
int swing(int frame) {
  return std::abs(frame % 256 - 128);
}

// In the first frame, the middle row of the first box shows the blur, and what is left of it
// doesn't.
Checker first_box_check(const Rect& box, double sigma) {
  return [=](const std::vector<Picture>& in, const Picture& out) {
    const int y = box.y + box.height / 2;
    const Reference blur = blurred(in[0], sigma);
    const std::vector<double> expected = blur.row(0, y);
    for (int x = 0; x < box.right(); ++x) {
      check(x < (box.x & -2) ? out.at(0, x, y) == in[0].at(0, x, y)
                             : std::abs(out.at(0, x, y) - expected[x]) <= blur.tolerance,
            "wrong at ", x);
    }
  };
}

void add_rows(std::vector<Row>& rows, const char* section, const Trial& backend) {
  const auto add = [&](const std::string& name, const std::string& settings, Size size, int count,
                       const std::function<Rect(int, int)>& box_at) {
    Trial trial = backend;
    trial.elements += " area=regions margin=0 " + settings;
    trial.format = "NV12";
    trial.size = size;
    trial.is_shared = size != k1080p;
    trial.keep_first = true;
    trial.decorate = with_boxes(count, box_at);
    if (count > 1000) trial.frames_per_run = 8;
    const Rect first = box_at(0, 0);
    const double sigma = max(0.08 * first.width, 2.0);
    rows.push_back({concat(section, name), trial, first_box_check(first, sigma), {}, false});
  };
  for (const int hold : {0, 10}) {
    add(concat("32 moving boxes, shared, hold=", hold), concat("hold=", hold), {3840, 2160}, 32,
        [](int frame, int i) {
          return Rect{i % 8 * 470 + 20 + swing(frame), i / 8 * 500 + 100 + swing(frame), 200, 200};
        });
  }
  for (const auto& [hold, slope] : {std::pair{0, 0}, {100, 0}, {100, 1}}) {
    add(concat("1080p, 4 boxes of 150, hold=", hold, slope > 0 ? ", diagonal" : ""),
        concat("hold=", hold), k1080p, 4, [down = slope](int frame, int i) {
          return Rect{i * 450 + 20 + swing(frame), 100 + 200 * i + down * swing(frame), 150, 150};
        });
  }
  for (const int count : {1, 10000}) {
    add(concat("1080p, ", count, " overlapping"), "", k1080p, count,
        [](int, int i) { return Rect{100 + i * 37 % 1200, 100 + i * 11 % 500, 400, 400}; });
  }
  for (const int count : {15, 1500}) {
    // As much area in few boxes as in many.
    const int side = count == 15 ? 200 : 20;
    add(concat("1080p, ", count, " feathered"), "feather=8", k1080p, count, [=](int, int i) {
      return Rect{i * 733 % (1920 - side), i * 271 % (1080 - side), side, side};
    });
  }

  Trial matte = backend;
  matte.elements += " mask=alpha area=background sigma=20";
  matte.size = k1080p;
  matte.opaque = false;
  const auto check_matte = [](const std::vector<Picture>& in, const Picture& out) {
    const Reference blur = blurred(in[0], 20, 0, false);
    const auto row = [&, blur](int c, int y) {
      std::vector<double> codes = blur.row(c, y);
      for (int x = 0; std::cmp_less(x, codes.size()); ++x) {
        codes[x] = c == kAlpha
                       ? 255
                       : std::lerp(codes[x], in[0].at(c, x, y), in[0].at(kAlpha, x, y) / 255.0);
      }
      return codes;
    };
    check_some_rows(out, {row, blur.tolerance}, 131);
  };
  rows.push_back(
      {concat(section, "1080p RGBA, background by alpha"), matte, check_matte, {}, false});
}

// In the first frame, the middle of the first face is blurred, and the top of the frame is not.
void check_first_face(const std::vector<Picture>& in, const Picture& out) {
  constexpr int kCentre = 20 + 128 + 100;
  const Reference blur = blurred(in[0], 0.25 * 240);
  const std::vector<double> expected = blur.row(0, kCentre);
  // Among many regions the sigma may be half as large again, which moves blurred noise by under 1.
  for (int x = kCentre - 60; x < kCentre + 60; ++x)
    check(std::abs(out.at(0, x, kCentre) - expected[x]) <= blur.tolerance + 1, "wrong at ", x);
  check(out.row(0, 50) == in[0].row(0, 50), "a row above the faces has changed");
}

// Moving boxes of 200x200 at cudaredact's defaults, and under feathered ellipses.
void add_face_rows(std::vector<Row>& rows, const char* section, const Trial& backend) {
  for (const bool is_crowd : {false, true}) {
    for (const bool is_soft : {false, true}) {
      const std::string settings = !is_soft   ? ""
                                   : is_crowd ? " shape=ellipse feather=8"
                                              : " shape=ellipse feather=8 look-ahead=5";
      Trial trial = backend;
      trial.elements += settings;
      trial.format = "NV12";
      trial.size = is_crowd ? Size{3840, 2160} : k1080p;
      trial.frames_per_run = max(backend.frames_per_run / (is_crowd ? 8 : 2), 2);
      trial.keep_first = true;
      const int columns = is_crowd ? 13 : 4;
      const Size pitch = is_crowd ? Size{280, 250} : Size{450, 450};
      trial.decorate = with_boxes(is_crowd ? 100 : 8, [=](int frame, int i) {
        return Rect{20 + i % columns * pitch.width + swing(frame),
                    20 + i / columns * pitch.height + swing(frame), 200, 200};
      });
      rows.push_back(
          {concat(section, is_crowd ? "100 faces" : "1080p, 8 faces", is_soft ? "," : "", settings),
           trial,
           check_first_face,
           {},
           false});
    }
  }
}

}  // namespace

void add_gpu_redact_rows(std::vector<Row>& rows) {
  add_rows(rows, "redact/", {.elements = "cudablur"});
  add_face_rows(rows, "cliff/redact ", {.elements = "cudaredact"});
}

void add_cpu_redact_rows(std::vector<Row>& rows) {
  add_rows(rows, "cpu-redact/",
           {.elements = "cudablur backend=cpu n-threads=1",
            .input = Where::OfferedPool,
            .gpu_output = false,
            .frames_per_run = 64});
  add_face_rows(rows, "cpu-redact/",
                {.elements = "cudaredact backend=cpu n-threads=1",
                 .input = Where::OfferedPool,
                 .gpu_output = false,
                 .frames_per_run = 16});
}

}  // namespace cudafx::test
