#include "colour/convert.h"

#include <cmath>

#include "colour/conversion.h"

namespace cudafx {

using namespace detail::colour;

namespace {

YuvLayout layout_of_yuv(const Format& yuv) {
  if (yuv.depth == 10) return YuvLayout::P010;
  return yuv.plane_count == 3 ? YuvLayout::I420 : YuvLayout::Nv12;
}

}  // namespace

FixedPointMatrix FixedPointMatrix::between(const Picture& in, const Picture& out) {
  const Format& rgb = *in.format;
  const Format& yuv = *out.format;
  FixedPointMatrix matrix;
  matrix.shift = 15 + rgb.depth - yuv.depth;  // the most that keeps the weights within 16 bits
  matrix.peak = (1 << yuv.depth) - 1;
  const double one = 1 << matrix.shift;
  const Levels from = levels_of(rgb, 0, in.colorimetry.full_range);

  for (int r = 0; r < 3; ++r) {
    const Levels to = levels_of(yuv, r, out.colorimetry.full_range);
    const auto fixed = [&](double weight) {
      return std::lround(weight * to.span / from.span * one);
    };
    const auto [red, green, blue] = yuv_matrix(out.colorimetry)[r];
    const long total = fixed(red + green + blue);
    // Green absorbs the rounding errors, so that gray has exactly no chroma.
    const std::array weights{fixed(red), total - fixed(red) - fixed(blue), fixed(blue)};

    Row& row = matrix.rows[r];
    for (int c = 0; c < 3; ++c) {
      row.weights[rgb.components[c].channel] = static_cast<int16_t>(weights[c]);
    }
    row.offset =
        static_cast<int32_t>((to.zero + 0.5) * one - from.zero * static_cast<double>(total));
  }
  return matrix;
}

bool can_convert(const Picture& rgb, const Picture& yuv) {
  const std::string_view name = yuv.format->name;
  return rgb.format->model == Model::Rgb && rgb.plane_count() == 1 && rgb.size == yuv.size &&
         (name == "NV12" || name == "P010_10LE" || name == "I420") &&
         yuv.siting.down == Site::Centre;
}

void convert(Device& device, const Picture& rgb, const Picture& yuv) {
  // The cosited filter reads a column beyond its own 2x2 block, and so would mix the two eyes if
  // they meet between blocks.
  if (rgb.packing == Packing::SideBySide && yuv.siting.across == Site::Cosited &&
      rgb.size.width % 4 == 0) {
    for (int eye = 0; eye < 2; ++eye) convert(device, rgb.eye(eye), yuv.eye(eye));
    return;
  }
  const TraceScope trace(device, "convert");
  const FixedPointMatrix matrix = FixedPointMatrix::between(rgb, yuv);
  for_each_field(rgb, yuv, [&](const Picture& in, const Picture& out) {
    const ConvertParams params{in.planes[0],
                               out.planes,
                               matrix,
                               out.siting.across,
                               layout_of_rgb(*in.format),
                               layout_of_yuv(*out.format)};
    on_backend(device, [&](auto& backend) { convert_frame(backend, params); });
  });
}

}  // namespace cudafx
