// The anaglyph of packed RGB. A thread selects 16 bytes from the two eyes with a bit mask, so the
// kernel is limited by memory bandwidth.

#include "compose/composite.h"
#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx::detail::stereo {
namespace {

template <int kPixelBytes>
__global__ void select_channels(AnaglyphParams params) {
  grid_dependency_sync();
  const int offset = 16 * grid_x();
  const int y = grid_y();
  const int valid = params.out.row_bytes() - offset;
  if (valid <= 0 || y >= params.out.height) return;

  const Words<4> left = load_words<4>(params.left.row(y) + offset, valid);
  Words<4> result = load_words<4>(params.right.row(y) + offset, valid);
  CUDAFX_UNROLL
  for (int i = 0; i < 4; ++i) {
    const uint64_t two_texels = params.red_mask | uint64_t{params.red_mask} << 8 * kPixelBytes;
    const uint32_t reds = two_texels >> 8 * ((offset + 4 * i) % kPixelBytes);
    result[i] = (left[i] & reds) | (result[i] & ~reds);
  }
  store_words(params.out.row(y) + offset, result, valid);
}

}  // namespace

void run_anaglyph(Gpu& gpu, const AnaglyphParams& params) {
  launch(gpu, params.out.texel_bytes == 3 ? select_channels<3> : select_channels<4>,
         Grid::covering({ceil_div(params.out.row_bytes(), 16), params.out.height}, {64, 4}),
         params);
}

}  // namespace cudafx::detail::stereo
