// Blends a batch of sprites into a frame, in place.
//
// A thread loads 4x2 pixels of the frame into registers, blends every sprite that touches them, and
// stores them with the resampler's epilogue. The frame is therefore read and written once for the
// whole batch. Samples are loaded one by one so that any layout works, and those loads limit the
// kernel.

#include "compose/blend_params.h"
#include "picture/store.cuh"

namespace cudafx::detail::blending {
namespace {

// Calls `work(row, column)` for each of the thread's samples of a channel, as they lie in a
// Fragment. One sample covers kChromaWidth x kChromaHeight pixels.
template <int kChromaWidth, int kChromaHeight>
__device__ __forceinline__ void for_each_sample(const auto& work) {
  for_each_element([&](int r, int c) {
    if (r < 2 / kChromaHeight && c < 4 / kChromaWidth) work(r, c);
  });
}

// Loads the samples of the 4x2 pixels whose corner is at `x`, `y`. The plane's edges are
// replicated, and a channel without data reads as 1.
template <int kChromaWidth = 1, int kChromaHeight = 1>
__device__ __forceinline__ Fragment load(const Channel& channel, int x, int y) {
  const Plane& plane = channel.plane;
  Fragment codes = Fragment::of(1);
  if (plane.data == nullptr) return codes;
  dispatch_bool(channel.depth == 8, [&]<bool kIsByte>() {
    const Channel known{plane, channel.first_bit, kIsByte ? 8 : channel.depth};
    for_each_sample<kChromaWidth, kChromaHeight>([&](int r, int c) {
      codes.at(r, c) = known.at(clamp(x / kChromaWidth + c, 0, plane.width - 1),
                                clamp(y / kChromaHeight + r, 0, plane.height - 1));
    });
  });
  return codes;
}

template <int kChromaWidth, int kChromaHeight>
__device__ __forceinline__ void blend_sprite(Fragment (&frame)[kSlots][1],
                                             const SpriteParams& sprite, const BlendParams& params,
                                             int x, int y) {
  const int left = x - sprite.x;
  const int top = y - sprite.y;
  Fragment alpha = load(sprite.channels[kAlpha], left, top);
  Fragment source[3] = {load(sprite.channels[0], left, top),
                        load<kChromaWidth, kChromaHeight>(sprite.channels[1], left, top),
                        load<kChromaWidth, kChromaHeight>(sprite.channels[2], left, top)};
  BlendWeight chroma[2][4] = {};
  for_each_element([&](int r, int c) {
    const Size size = params.target.size;
    const bool is_inside =
        sprite.area.contains(min(x + c, size.width - 1), min(y + r, size.height - 1));
    const BlendWeight weight = sprite.blend_alpha(
        is_inside, alpha.at(r, c), params.uses_frame_alpha, frame[kAlpha][0].at(r, c));
    frame[0][0].at(r, c) = sprite.blend_colour(0, frame[0][0].at(r, c), source[0].at(r, c), weight);
    chroma[r / kChromaHeight][c / kChromaWidth].numerator += weight.numerator;
    chroma[r / kChromaHeight][c / kChromaWidth].denominator += weight.denominator;
  });
  for_each_sample<kChromaWidth, kChromaHeight>([&](int r, int c) {
    CUDAFX_UNROLL
    for (int slot = 1; slot < kAlpha; ++slot) {
      float& code = frame[slot][0].at(r, c);
      code = sprite.blend_colour(slot, code, source[slot].at(r, c), chroma[r][c]);
    }
  });
}

template <int kChromaWidth, int kChromaHeight>
__global__ void blend_sprites(const __grid_constant__ BlendParams params) {
  grid_dependency_sync();
  const int x = params.bounds.x + 4 * grid_x();
  const int y = params.bounds.y + 2 * grid_y();
  unsigned touching = 0;
  for (int i = 0; i < params.count; ++i)
    touching |= params.sprites[i].area.meets({x, y, 4, 2}) << i;
  if (touching == 0) return;

  Fragment frame[kSlots][1] = {{load(params.frame[0], x, y)},
                               {load<kChromaWidth, kChromaHeight>(params.frame[1], x, y)},
                               {load<kChromaWidth, kChromaHeight>(params.frame[2], x, y)},
                               {load(params.frame[kAlpha], x, y)}};
  const float alpha_scale = reciprocal(params.frame[kAlpha].peak());
  for_each_element([&](int r, int c) { frame[kAlpha][0].at(r, c) *= alpha_scale; });
#pragma unroll 1
  for (int i = 0; i < params.count; ++i) {
    if (touching >> i & 1)
      blend_sprite<kChromaWidth, kChromaHeight>(frame, params.sprites[i], params, x, y);
  }
  if (params.target.is_packed_422) deinterleave_luma(frame[0][0], frame[kSlots - 1][0]);
  dispatch_bool(params.target.is_deep(),
                [&]<bool kDeep>() { store<kDeep>(frame, params.target, x, y); });
}

}  // namespace

void blend_batch(Gpu& gpu, const BlendParams& params) {
  BlendParams aligned = params;
  aligned.bounds = params.bounds.widened_to({4, 2});
  const Size threads{aligned.bounds.width / 4, aligned.bounds.height / 2};
  const auto kernel = params.chroma_block.height == 2  ? blend_sprites<2, 2>
                      : params.chroma_block.width == 2 ? blend_sprites<2, 1>
                                                       : blend_sprites<1, 1>;
  launch(gpu, kernel, Grid::covering(threads, {kWarpSize, 4}), aligned);
}

}  // namespace cudafx::detail::blending
