#include "compose/composite.h"
#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx {
namespace {

template <int kPixelBytes>
__global__ void mix_eyes(Anaglyph job) {
  grid_dependency_sync();
  const int offset = 16 * grid_x();
  const int y = grid_y();
  const int valid = job.out.row_bytes() - offset;
  if (valid <= 0 || y >= job.out.height) return;

  const Words<4> left = load_words<4>(job.left.row(y) + offset, valid);
  Words<4> mixed = load_words<4>(job.right.row(y) + offset, valid);
  CUDAFX_UNROLL
  for (int i = 0; i < 4; ++i) {
    const uint64_t two_texels = job.red | uint64_t{job.red} << 8 * kPixelBytes;
    const uint32_t reds = two_texels >> 8 * ((offset + 4 * i) % kPixelBytes);
    mixed[i] = (left[i] & reds) | (mixed[i] & ~reds);
  }
  store_words(job.out.row(y) + offset, mixed, valid);
}

}  // namespace

void run_anaglyph(Gpu& gpu, const Anaglyph& job) {
  launch(gpu, job.out.texel_bytes == 3 ? mix_eyes<3> : mix_eyes<4>,
         Grid::covering({ceil_div(job.out.row_bytes(), 16), job.out.height}, {64, 4}), job);
}

}  // namespace cudafx
