// Any pass on the GPU: read and filter, convert, and store, all in a warp's registers.
#pragma once

#include "picture/store.cuh"
#include "resample/readers.cuh"

namespace cudafx {

inline constexpr int kWarpsPerBlock = 4;  // side by side in the output

// The blocks of the second pass follow those of the first.
struct Job {
  Work passes[2];
  unsigned first_blocks = 0;
};

// The last column of U and V in the tile to the left, which the block's previous warp has made.
// Strips of tiles take turns with two copies, so that one barrier is enough.
__device__ __forceinline__ float4 chroma_to_the_left(Fragment& u, Fragment& v, int turn) {
  __shared__ float4 edges[2][kWarpsPerBlock][kFragmentSide / 2];
  if (lane_column() == kFragmentSide - 4)
    edges[turn % 2][threadIdx.y][lane_row() / 2] = {u.at(0, 3), u.at(1, 3), v.at(0, 3), v.at(1, 3)};
  __syncthreads();
  return edges[turn % 2][(threadIdx.y - 1) % kWarpsPerBlock][lane_row() / 2];
}

__device__ __forceinline__ void subsample_pair(Fragment& u, Fragment& v, const Work& work,
                                               int turn) {
  const float4 left = work.columns.lead > 0 ? chroma_to_the_left(u, v, turn) : float4{};
  subsample(u, work.recipe.target, {left.x, left.y});
  subsample(v, work.recipe.target, {left.z, left.w});
}

__device__ __forceinline__ void subsample_by_alpha(Fragment (&slots)[kSlots][1], const Work& work) {
  const auto& codings = work.recipe.target.codings;
  Fragment weights;
  for_each_element([&](int r, int c) {
    const auto level = [&](int slot) {
      return clipped_fma(slots[slot][0].at(r, c), codings[slot].scale, codings[slot].offset);
    };
    weights.at(r, c) = level(kAlpha) + kWeightOfTransparent / 255;
    slots[1][0].at(r, c) = level(1) * weights.at(r, c);
    slots[2][0].at(r, c) = level(2) * weights.at(r, c);
  });
  Fragment unused = weights;
  subsample_pair(slots[1][0], slots[2][0], work, 0);
  subsample_pair(weights, unused, work, 1);
  for_each_element([&](int r, int c) {
    slots[1][0].at(r, c) = slots[1][0].at(r, c) * reciprocal(weights.at(r, c)) - codings[1].offset;
    slots[2][0].at(r, c) = slots[2][0].at(r, c) * reciprocal(weights.at(r, c)) - codings[2].offset;
  });
}

// The matrix has the codings' scales in it. `kFinishes` adds their offsets too, and clips.
template <bool kFinishes>
__device__ __forceinline__ void mix(Fragment (&slots)[kSlots][1], const Recipe& recipe) {
  for_each_element([&](int r, int c) {
    const float in[3] = {slots[0][0].at(r, c), slots[1][0].at(r, c), slots[2][0].at(r, c)};
    CUDAFX_UNROLL
    for (int i = 0; i < 3; ++i) {
      const auto& by = recipe.matrix[i];
      slots[i][0].at(r, c) =
          kFinishes
              ? clipped_fma(in[2], by[2],
                            fmaf(in[1], by[1], fmaf(in[0], by[0], recipe.target.codings[i].offset)))
              : by[0] * in[0] + by[1] * in[1] + by[2] * in[2];
    }
  });
}

// Lanes look all over it, which only shared memory serves quickly.
__device__ __forceinline__ LightTable& blocks_light_table() {
  __shared__ LightTable table;
  return table;
}

__device__ __forceinline__ void load_light_table(const LightTable* from) {
  constexpr int kThreads = kWarpsPerBlock * kWarpSize;
  for (int i = threadIdx.y * kWarpSize + threadIdx.x; i < sizeof(LightTable) / 16; i += kThreads)
    start_copy(reinterpret_cast<uint4*>(&blocks_light_table()) + i,
               reinterpret_cast<const uint4*>(from) + i);
  close_copy_group();
  await_copy_groups<0>();
  __syncthreads();
}

__device__ __forceinline__ void convert_light(Fragment (&slots)[kSlots][1],
                                              const LightStep& light) {
  light.apply(blocks_light_table(), [&](const auto& step) {
    for_each_element([&](int r, int c) {
      const Rgb rgb = step({slots[0][0].at(r, c), slots[1][0].at(r, c), slots[2][0].at(r, c)});
      CUDAFX_UNROLL
      for (int i = 0; i < 3; ++i) slots[i][0].at(r, c) = rgb[i];
    });
  });
}

// A tile whose slots may have to be mixed and subsampled.
template <class Reader>
__device__ __forceinline__ void convert_and_store(Fragment (&slots)[kSlots][1], const Work& work,
                                                  int x, int y) {
  const Target& target = work.recipe.target;
  if constexpr (Reader::kIsLit) convert_light(slots, work.recipe.light);
  if (work.mixes_to_words) {
    mix<true>(slots, work.recipe);
    return Texels<1, 4>(slots, target, target.planes[0], false, true)
        .store<4>(target.planes[0], x * kFragmentSide + lane_column(),
                  y * kFragmentSide + lane_row(), 2);
  }
  if (work.recipe.mixes) mix<false>(slots, work.recipe);
  if (target.subsamples) {
    if (Reader::kMayWeigh && work.recipe.weighs_chroma()) {
      subsample_by_alpha(slots, work);
    } else {
      subsample_pair(slots[1][0], slots[2][0], work, y);
    }
    if (target.pairs_luma) part_luma(slots[0][0], slots[kSlots - 1][0]);
    if ((threadIdx.y == 0 && lane_column() < work.columns.lead) || lane_row() < work.rows.lead)
      return;
  }
  with_constant(Reader::kIsLit ? target.is_deep() : Reader::kPrecise, [&]<bool kDeep>() {
    store<kDeep>(slots, target,
                 Tiling{work.columns.lead, kWarpsPerBlock}.first_output(x) + lane_column(),
                 Tiling{work.rows.lead}.first_output(y) + lane_row());
  });
}

template <class Reader, class Filter>
__device__ __forceinline__ void make_strip(const Work& work, unsigned block) {
  constexpr int kGang = Filter::kGang;
  // The shuffle tells the compiler that the whole warp has one value.
  const int x =
      block % work.block_columns * kWarpsPerBlock + __shfl_sync(kWholeWarp, threadIdx.y, 0);
  const int first = block / work.block_columns * work.strip;
  const int end = lesser(first + work.strip, work.gangs.height);
  if (x >= work.gangs.width) return;

  Filter tiles(work);
  if constexpr (std::is_same_v<Filter, typename Reader::Short>) {
    Fragment unused[Reader::kCount][kGang] = {};
    tiles.move_to(x, first - 1, true);
    Reader::fill(tiles, work.recipe, unused);
  }
#pragma unroll 1
  for (int y = first; y < end; ++y) {
    Fragment slots[Reader::kCount][kGang] = {};
    tiles.move_to(x, y);
    Reader::fill(tiles, work.recipe, slots);
    if (tiles.is_sliced() && !work.slicing.adds_up) return;
    if constexpr (Reader::kCount == kSlots) {
      convert_and_store<Reader>(slots, work, x, y);
    } else {
      store<Reader::kPrecise>(slots, work.recipe.target, x * kGang * kFragmentSide + lane_column(),
                              y * kFragmentSide + lane_row());
    }
  }
}

// Which tiles a kernel can make. Each of two passes may need either.
enum class Length : uint8_t { Short, Long, Either };

template <Length kLength, class Reader>
__device__ __forceinline__ void make_tiles(const Work& work, unsigned block) {
  if constexpr (kLength != Length::Long) {
    if (kLength == Length::Short || work.is_short)
      return make_strip<Reader, typename Reader::Short>(work, block);
  }
  if constexpr (kLength != Length::Short) make_strip<Reader, typename Reader::Long>(work, block);
}

// Short kernels are lean enough for more warps. If both passes are read alike, they share one copy
// of the code.
template <Length kLength, class First, class Second = void>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize,
                                  (kLength == Length::Short ? First::kShortWarps : kResidentWarps) /
                                      kWarpsPerBlock)
    resample_tiles(const __grid_constant__ Job job) {
  await_stream();
  if constexpr (First::kIsLit) load_light_table(job.passes[0].light_table);
  const bool is_second = blockIdx.x >= job.first_blocks;
  if constexpr (std::is_same_v<First, Second>) {
    make_tiles<kLength, First>(job.passes[is_second], blockIdx.x - is_second * job.first_blocks);
  } else if (std::is_void_v<Second> || !is_second) {
    make_tiles<kLength, First>(job.passes[0], blockIdx.x);
  } else if constexpr (!std::is_void_v<Second>) {
    make_tiles<kLength, Second>(job.passes[1], blockIdx.x - job.first_blocks);
  }
}

}  // namespace cudafx
