// From a filtered tile to texels: light, the matrix, and subsampling.
#pragma once

#include "picture/store.cuh"
#include "resample/tile.cuh"

namespace cudafx {

inline constexpr int kWarpsPerBlock = 4;  // side by side in the output

// Where a lane's values lie in the target, by its tile.
__device__ __forceinline__ int lane_x(const Work& work, int tile) {
  return Tiling{work.columns.lead, kWarpsPerBlock}.first_output(tile) + lane_column();
}

__device__ __forceinline__ int lane_y(const Work& work, int tile) {
  return Tiling{work.rows.lead}.first_output(tile) + lane_row();
}

// Whether they were made only for the cosited chroma of its neighbours.
__device__ __forceinline__ bool is_only_lead(const Work& work) {
  return (threadIdx.y == 0 && lane_column() < work.columns.lead) || lane_row() < work.rows.lead;
}

// The last column of U and V in the tile to the left, which the block's previous warp has made.
// Strips of tiles take turns with two copies, so that one barrier is enough.
__device__ __forceinline__ float4 chroma_to_the_left(Fragment& u, Fragment& v, const Work& work,
                                                     int turn) {
  if (work.columns.lead == 0) return {};
  __shared__ float4 edges[2][kWarpsPerBlock][kFragmentSide / 2];
  if (lane_column() == kFragmentSide - 4)
    edges[turn % 2][threadIdx.y][lane_row() / 2] = {u.at(0, 3), u.at(1, 3), v.at(0, 3), v.at(1, 3)};
  __syncthreads();
  return edges[turn % 2][(threadIdx.y - 1) % kWarpsPerBlock][lane_row() / 2];
}

__device__ __forceinline__ void subsample_pair(Fragment& u, Fragment& v, const Work& work,
                                               int turn) {
  const float4 left = chroma_to_the_left(u, v, work, turn);
  subsample(u, work.desc.target, {left.x, left.y});
  subsample(v, work.desc.target, {left.z, left.w});
}

__device__ __forceinline__ void subsample_by_alpha(Fragment (&slots)[kSlots][1], const Work& work) {
  const auto& quantisers = work.desc.target.quantisers;
  Fragment weights;
  for_each_element([&](int r, int c) {
    const auto level = [&](int slot) {
      return saturated_fma(slots[slot][0].at(r, c), quantisers[slot].scale,
                           quantisers[slot].offset);
    };
    weights.at(r, c) = level(kAlpha) + kAlphaEpsilon / 255;
    slots[1][0].at(r, c) = level(1) * weights.at(r, c);
    slots[2][0].at(r, c) = level(2) * weights.at(r, c);
  });
  Fragment unused = weights;
  subsample_pair(slots[1][0], slots[2][0], work, 0);
  subsample_pair(weights, unused, work, 1);
  for_each_element([&](int r, int c) {
    slots[1][0].at(r, c) =
        slots[1][0].at(r, c) * reciprocal(weights.at(r, c)) - quantisers[1].offset;
    slots[2][0].at(r, c) =
        slots[2][0].at(r, c) * reciprocal(weights.at(r, c)) - quantisers[2].offset;
  });
}

__device__ __forceinline__ Rgb pixel_of(Fragment (&slots)[kSlots][1], int row, int column) {
  return {slots[0][0].at(row, column), slots[1][0].at(row, column), slots[2][0].at(row, column)};
}

// The matrix has the codings' scales in it. `kFinishes` adds their offsets too, and clips.
template <bool kFinishes>
__device__ __forceinline__ void mix(Fragment (&slots)[kSlots][1], const PassDescriptor& desc) {
  for_each_element([&](int r, int c) {
    const Rgb in = pixel_of(slots, r, c);
    CUDAFX_UNROLL
    for (int i = 0; i < 3; ++i) {
      const Rgb& by = desc.matrix[i];
      slots[i][0].at(r, c) =
          kFinishes ? saturated_dot(by, in, desc.target.quantisers[i].offset) : dot(by, in);
    }
  });
}

// Lanes look all over it, which only shared memory serves quickly.
__device__ __forceinline__ EotfTable& blocks_light_table() {
  __shared__ EotfTable table;
  return table;
}

// It comes while the first tile is filtered. The first warp fetches it, since others may have left.
__device__ __forceinline__ void fetch_light_table(const EotfTable* from) {
  auto* to = reinterpret_cast<uint4*>(&blocks_light_table());
  for (int i = threadIdx.x; threadIdx.y == 0 && i < sizeof(EotfTable) / 16; i += kWarpSize)
    cp_async(to + i, reinterpret_cast<const uint4*>(from) + i);
  cp_async_commit_group();
}

__device__ __forceinline__ void await_light_table() {
  cp_async_wait_group<0>();
  __syncthreads();
}

__device__ __forceinline__ void convert_light(Fragment (&slots)[kSlots][1],
                                              const ColourSteps& colour_steps) {
  colour_steps.apply(blocks_light_table(), [&](const auto& step) {
    for_each_element([&](int r, int c) {
      const Rgb rgb = step(pixel_of(slots, r, c));
      CUDAFX_UNROLL
      for (int i = 0; i < 3; ++i) slots[i][0].at(r, c) = rgb[i];
    });
  });
}

// What encoders take. Rows are merged before the matrix, which halves the work on chroma.
template <bool kDeep>
__device__ __forceinline__ void mix_to_nv12(Fragment (&slots)[kSlots][1], const Work& work, int x,
                                            int y) {
  const SlotMatrix& matrix = work.desc.matrix;
  const Target& target = work.desc.target;
  Fragment luma;
  for_each_element([&](int r, int c) {
    luma.at(r, c) = saturated_dot(matrix[0], pixel_of(slots, r, c), target.quantisers[0].offset);
  });
  if (work.rows.lead > 0) {
    CUDAFX_UNROLL
    for (int i = 0; i < 3 * 4; ++i) {
      float& lower = slots[i / 4][0].at(1, i % 4);
      lower = (lower + __shfl_up_sync(kFullMask, lower, 4)) / 2;
    }
  }
  CUDAFX_UNROLL
  for (int c = 0; c < 4; ++c) {
    const Rgb upper = pixel_of(slots, 0, c);
    const Rgb lower = pixel_of(slots, 1, c);
    const Rgb sum{upper[0] + lower[0], upper[1] + lower[1], upper[2] + lower[2]};
    CUDAFX_UNROLL
    for (int i = 1; i < 3; ++i) slots[i][0].at(0, c) = slots[i][0].at(1, c) = dot(matrix[i], sum);
  }
  slots[0][0] = luma;
  const float4 left = chroma_to_the_left(slots[1][0], slots[2][0], work, y);
  const Rgb taps = each_of(target.horizontal_taps, [](float tap) { return tap / 2; });
  CUDAFX_UNROLL
  for (int i = 1; i < 3; ++i) {
    Fragment& values = slots[i][0];
    const float before = value_before(values, 0, i == 1 ? left.x : left.z);
    const float offset = target.quantisers[i].offset;
    values.at(0, 0) = saturated_dot(taps, {before, values.at(0, 0), values.at(0, 1)}, offset);
    values.at(0, 1) =
        saturated_dot(taps, {values.at(0, 1), values.at(0, 2), values.at(0, 3)}, offset);
  }
  if (!is_only_lead(work)) store_like_nv12<kDeep>(slots, target, lane_x(work, x), lane_y(work, y));
}

// A tile whose slots may have to be mixed and subsampled.
template <class Reader>
__device__ __forceinline__ void mix_and_store(Fragment (&slots)[kSlots][1], const Work& work, int x,
                                              int y) {
  const Target& target = work.desc.target;
  if (work.is_matrix_to_rgba) {
    mix<true>(slots, work.desc);
    return Texels<1, 4>(slots, target, target.planes[0], false, true)
        .store<4>(target.planes[0], x * kFragmentSide + lane_column(),
                  y * kFragmentSide + lane_row(), 2);
  }
  const bool is_deep = Reader::kHasAnyDepth ? target.is_deep() : Reader::kPrecise;
  if (work.mixes_to_nv12)
    return dispatch_bool(is_deep, [&]<bool kDeep>() { mix_to_nv12<kDeep>(slots, work, x, y); });
  if (work.desc.has_matrix) mix<false>(slots, work.desc);
  if (target.subsamples) {
    if (Reader::kMayWeigh && work.desc.premultiplies_chroma()) {
      subsample_by_alpha(slots, work);
    } else {
      subsample_pair(slots[1][0], slots[2][0], work, y);
    }
    if (target.is_packed_422) deinterleave_luma(slots[0][0], slots[kSlots - 1][0]);
    if (is_only_lead(work)) return;
  }
  dispatch_bool(is_deep, [&]<bool kDeep>() {
    store<kDeep>(slots, target, lane_x(work, x), lane_y(work, y));
  });
}

}  // namespace cudafx
