#include "picture/fill.h"

#include <cmath>

#include "core/backends.h"

namespace cudafx {

uint32_t texel_of_colour(const Format& format, int plane, uint32_t argb,
                         const Colorimetry& colorimetry) {
  const std::array rgb{byte_of(argb, 2) / 255.0, byte_of(argb, 1) / 255.0,
                       byte_of(argb, 0) / 255.0};
  const auto code = [&](int component) {
    const auto [red, green, blue] = yuv_matrix(colorimetry)[component];
    const bool is_rgb = format.model == Model::Rgb;
    const double value = is_rgb ? rgb[component] : red * rgb[0] + green * rgb[1] + blue * rgb[2];
    const Levels levels = (is_rgb || component == 0 ? luma_levels : chroma_levels)(
        colorimetry.full_range, format.depth);
    const long nearest = std::lround(levels.zero + levels.span * value);
    return static_cast<uint32_t>(clamp<long>(nearest, 0, (1 << format.depth) - 1)) << format.shift;
  };

  const int bits = 8 * format.sample_bytes();
  uint32_t texel = format.model == Model::Rgb ? 0xFFFFFFFF : 0;  // an unused byte reads as opaque
  const auto set = [&](int channel, uint32_t sample) {
    texel = (texel & ~(((1U << bits) - 1) << (bits * channel))) | sample << (bits * channel);
  };
  for (int c = 0; c < (format.model == Model::Gray ? 1 : 3); ++c) {
    if (format.components[c].plane == plane) set(format.components[c].channel, code(c));
  }
  if (format.is_packed_422()) set(format.components[0].channel + 2, code(0));
  if (format.has_alpha()) set(format.alpha, byte_of(argb, 3));
  return texel;
}

void fill(Device& device, const Picture& frame, uint32_t argb, const Colorimetry& colorimetry) {
  const TraceScope trace(device, "fill");
  for (int p = 0; p < frame.plane_count(); ++p) {
    for_each(device, frame.planes[p].size(),
             FillTexels{frame.planes[p], texel_of_colour(*frame.format, p, argb, colorimetry)});
  }
}

}  // namespace cudafx
