#include "colour/paint.h"

#include <cmath>

#include "colour/colour_map.h"
#include "picture/fill.h"

namespace cudafx {

uint32_t texel_of_colour(const Picture& picture, int plane, uint32_t argb) {
  const Format& format = *picture.format;
  std::array rgba{byte_of(argb, 2) / 255.0, byte_of(argb, 1) / 255.0, byte_of(argb, 0) / 255.0,
                  byte_of(argb, 3) / 255.0};
  if (const ColourSpace& space = picture.colorimetry.space; space != ColourSpace{}) {
    Rgb signal;
    std::copy_n(rgba.begin(), 3, signal.begin());
    std::ranges::copy(ColourMap({}, space, 0)(signal), rgba.begin());
  }
  uint32_t texel = format.depth == 8 ? 0xFFFFFFFF : 0;  // an unused byte then reads as opaque
  for (int c = 0; c < 4; ++c) {
    if (!format.has(c) || format.components[c].plane != plane) continue;
    double value = rgba[c];
    if (format.model != Model::Rgb && c != kAlpha) {
      const auto [red, green, blue] = yuv_matrix(picture.colorimetry)[c];
      value = red * rgba[0] + green * rgba[1] + blue * rgba[2];
    }
    const Levels levels = levels_of(format, c, picture.colorimetry.full_range);
    const long peak = picture.channel(c).peak();
    const long code = clamp(std::lround(levels.zero + levels.span * value), 0L, peak);
    const long bit_positions = (c == 0 && format.is_packed_422() ? 0x10001L : 1L)
                               << format.first_bit(c);
    texel = static_cast<uint32_t>((texel & ~(peak * bit_positions)) | code * bit_positions);
  }
  return texel;
}

void fill(Device& device, const Picture& picture, std::span<const Rect> parts, uint32_t argb) {
  std::vector<PlaneFill> fills;
  for (int p = 0; p < picture.plane_count(); ++p) {
    const uint32_t texel = texel_of_colour(picture, p, argb);
    for (const Rect& part : parts) {
      if (!part.empty()) fills.push_back({picture.crop(part).planes[p], texel});
    }
  }
  if (fills.empty()) return;
  const TraceScope trace(device, "fill");
  on_backend(device, [&](auto& backend) { run_fills(backend, fills); });
}

void fill(Device& device, const Picture& picture, uint32_t argb) {
  fill(device, picture, std::array{Rect::of(picture.size)}, argb);
}

}  // namespace cudafx
