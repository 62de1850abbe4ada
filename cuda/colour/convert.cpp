#include "colour/convert.h"

#include <cmath>

#include "colour/conversion.h"

namespace cudafx {
namespace {

YuvLayout layout_of_yuv(const Format& yuv) {
  if (yuv.depth == 10) return YuvLayout::P010;
  return yuv.plane_count == 3 ? YuvLayout::I420 : YuvLayout::Nv12;
}

}  // namespace

Matrix Matrix::between(const Format& rgb, const Format& yuv, const ConvertParams& params) {
  Matrix matrix;
  matrix.shift = 15 + rgb.depth - yuv.depth;  // the most that keeps the weights in 16 bits
  matrix.peak = (1 << yuv.depth) - 1;
  const double one = 1 << matrix.shift;
  const Levels from = luma_levels(params.full_range_rgb, rgb.depth);

  for (int r = 0; r < 3; ++r) {
    const Levels to = (r == 0 ? luma_levels : chroma_levels)(params.yuv.full_range, yuv.depth);
    const auto fixed = [&](double weight) {
      return std::lround(weight * to.span / from.span * one);
    };
    const auto [red, green, blue] = yuv_matrix(params.yuv)[r];
    const long total = fixed(red + green + blue);
    // Green takes up the rounding, so that gray has no chroma at all.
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

void convert(Device& device, const Picture& rgb, const Picture& yuv, const ConvertParams& params) {
  const TraceScope trace(device, "convert");
  const Matrix matrix = Matrix::between(*rgb.format, *yuv.format, params);
  // Only the filter of left siting reaches beyond its own block, and so could cross a join that
  // lies between two blocks.
  const bool by_eye = params.packing == Packing::SideBySide && params.siting == Siting::Left &&
                      rgb.size.width % 4 == 0;
  const Packing packing = by_eye ? Packing::SideBySide : Packing::Mono;
  for (int eye = 0; eye < eye_count(packing); ++eye) {
    const Rect pixels = eye_rect(rgb.size, packing, eye);
    for_each_field(rgb.crop(pixels), yuv.crop(pixels), params.interlaced,
                   [&](const Picture& in, const Picture& out) {
                     const Conversion job{in.planes[0],
                                          out.planes,
                                          matrix,
                                          params.siting,
                                          layout_of_rgb(*in.format),
                                          layout_of_yuv(*out.format)};
                     on_backend(device, [&](auto& backend) { run_conversion(backend, job); });
                   });
  }
}

}  // namespace cudafx
