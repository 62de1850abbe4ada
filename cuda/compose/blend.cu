// A thread takes 4x2 pixels of the frame through all sprites, in its registers.

#include "compose/blend.h"
#include "picture/store.cuh"

namespace cudafx {
namespace {

// Calls `work(row, column)` for a thread's samples of a channel, as they lie in a Fragment.
template <int kWidth, int kHeight>
__device__ __forceinline__ void for_each_sample(const auto& work) {
  for_each_element([&](int r, int c) {
    if (r < 2 / kHeight && c < 4 / kWidth) work(r, c);
  });
}

// Those of the pixels from `x`, `y` on, with `kWidth` x `kHeight` to a sample. Edges repeat.
template <int kWidth = 1, int kHeight = 1>
__device__ __forceinline__ Fragment load(const Channel& channel, int x, int y) {
  const Plane& plane = channel.plane;
  Fragment codes = Fragment::of(1);
  if (plane.data == nullptr) return codes;
  dispatch_bool(channel.depth == 8, [&]<bool kIsByte>() {
    const Channel known{plane, channel.first_bit, kIsByte ? 8 : channel.depth};
    for_each_sample<kWidth, kHeight>([&](int r, int c) {
      codes.at(r, c) = known.at(clamp(x / kWidth + c, 0, plane.width - 1),
                                clamp(y / kHeight + r, 0, plane.height - 1));
    });
  });
  return codes;
}

template <int kWidth, int kHeight>
__device__ __forceinline__ void cover(Fragment (&frame)[kSlots][1], const SpriteChannels& sprite,
                                      const Blend& job, int x, int y) {
  const int left = x - sprite.x;
  const int top = y - sprite.y;
  Fragment alpha = load(sprite.channels[kAlpha], left, top);
  Fragment own[3] = {load(sprite.channels[0], left, top),
                     load<kWidth, kHeight>(sprite.channels[1], left, top),
                     load<kWidth, kHeight>(sprite.channels[2], left, top)};
  Share chroma[2][4] = {};
  for_each_element([&](int r, int c) {
    const Size size = job.target.size;
    const bool is_inside =
        sprite.area.contains(min(x + c, size.width - 1), min(y + r, size.height - 1));
    const Share share =
        sprite.cover(is_inside, alpha.at(r, c), job.sees_through, frame[kAlpha][0].at(r, c));
    frame[0][0].at(r, c) = sprite.mixed(0, frame[0][0].at(r, c), own[0].at(r, c), share);
    chroma[r / kHeight][c / kWidth].part += share.part;
    chroma[r / kHeight][c / kWidth].whole += share.whole;
  });
  for_each_sample<kWidth, kHeight>([&](int r, int c) {
    CUDAFX_UNROLL
    for (int slot = 1; slot < kAlpha; ++slot) {
      float& code = frame[slot][0].at(r, c);
      code = sprite.mixed(slot, code, own[slot].at(r, c), chroma[r][c]);
    }
  });
}

template <int kWidth, int kHeight>
__global__ void blend_sprites(const __grid_constant__ Blend job) {
  grid_dependency_sync();
  const int x = job.bounds.x + 4 * grid_x();
  const int y = job.bounds.y + 2 * grid_y();
  unsigned touching = 0;
  for (int i = 0; i < job.count; ++i) touching |= job.sprites[i].area.meets({x, y, 4, 2}) << i;
  if (touching == 0) return;

  Fragment frame[kSlots][1] = {{load(job.frame[0], x, y)},
                               {load<kWidth, kHeight>(job.frame[1], x, y)},
                               {load<kWidth, kHeight>(job.frame[2], x, y)},
                               {load(job.frame[kAlpha], x, y)}};
  const float per_code = reciprocal(job.frame[kAlpha].peak());
  for_each_element([&](int r, int c) { frame[kAlpha][0].at(r, c) *= per_code; });
#pragma unroll 1
  for (int i = 0; i < job.count; ++i) {
    if (touching >> i & 1) cover<kWidth, kHeight>(frame, job.sprites[i], job, x, y);
  }
  if (job.target.pairs_luma) part_luma(frame[0][0], frame[kSlots - 1][0]);
  dispatch_bool(job.target.is_deep(), [&]<bool kDeep>() { store<kDeep>(frame, job.target, x, y); });
}

}  // namespace

void run_blend(Gpu& gpu, const Blend& job) {
  Blend aligned = job;
  aligned.bounds = job.bounds.widened_to({4, 2});
  const Size threads{aligned.bounds.width / 4, aligned.bounds.height / 2};
  const auto kernel = job.block.height == 2  ? blend_sprites<2, 2>
                      : job.block.width == 2 ? blend_sprites<2, 1>
                                             : blend_sprites<1, 1>;
  launch(gpu, kernel, Grid::covering(threads, {kWarpSize, 4}), aligned);
}

}  // namespace cudafx
