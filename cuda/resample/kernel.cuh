// Any pass on the GPU: read and filter, convert, and store, all in a warp's registers.
#pragma once

#include "resample/finish.cuh"
#include "resample/readers.cuh"

namespace cudafx {

// The blocks of the second pass follow those of the first.
struct Job {
  Work passes[2];
  unsigned first_blocks = 0;
  // Only a lone pass converts light.
  ColourSteps colour_steps;
  const EotfTable* light_table = nullptr;
};

template <class Reader, class Filter>
__device__ __forceinline__ void make_strip(const Job& job, const Work& work, unsigned block) {
  constexpr int kGang = Filter::kGang;
  constexpr bool kIsShort = std::is_same_v<Filter, typename Reader::Short>;
  // The shuffle tells the compiler that the whole warp has one value.
  const int x =
      block % work.block_columns * kWarpsPerBlock + __shfl_sync(kFullMask, threadIdx.y, 0);
  const int first = block / work.block_columns * work.strip;
  const int end = min(first + work.strip, work.gangs.height);
  if (x >= work.gangs.width) return;

  if constexpr (Reader::kIsLit) fetch_light_table(job.light_table);
  Filter tiles(work);
  if constexpr (kIsShort) {
    Fragment unused[Reader::kCount][kGang] = {};
    tiles.move_to(x, first - 1, true);
    Reader::fill(tiles, work.desc, unused);
    if constexpr (Reader::kIsLit) await_light_table();
  }
#pragma unroll 1
  for (int y = first; y < end; ++y) {
    Fragment slots[Reader::kCount][kGang] = {};
    tiles.move_to(x, y);
    Reader::fill(tiles, work.desc, slots);
    if (Reader::kIsLit && !kIsShort && y == first) await_light_table();
    if (tiles.is_sliced() && !work.slicing.adds_up) return;
    if constexpr (Reader::kIsLit) convert_light(slots, job.colour_steps);
    if constexpr (Reader::kCount == kSlots) {
      mix_and_store<Reader>(slots, work, x, y);
    } else {
      store<Reader::kPrecise>(slots, work.desc.target, x * kGang * kFragmentSide + lane_column(),
                              y * kFragmentSide + lane_row());
    }
  }
}

// Which tiles a kernel can make. Each of two passes may need either.
enum class Length : uint8_t { Short, Long, Either };

template <Length kLength, class Reader>
__device__ __forceinline__ void make_tiles(const Job& job, const Work& work, unsigned block) {
  if constexpr (kLength != Length::Long) {
    if (kLength == Length::Short || work.is_short)
      return make_strip<Reader, typename Reader::Short>(job, work, block);
  }
  if constexpr (kLength != Length::Short)
    make_strip<Reader, typename Reader::Long>(job, work, block);
}

// Short kernels are lean enough for more warps. If both passes are read alike, they share one copy
// of the code.
template <Length kLength, class First, class Second = void>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize,
                                  (kLength == Length::Short ? First::kShortWarps : kResidentWarps) /
                                      kWarpsPerBlock)
    resample_tiles(const __grid_constant__ Job job) {
  grid_dependency_sync();
  const bool is_second = blockIdx.x >= job.first_blocks;
  if constexpr (std::is_same_v<First, Second>) {
    make_tiles<kLength, First>(job, job.passes[is_second],
                               blockIdx.x - is_second * job.first_blocks);
  } else if (std::is_void_v<Second> || !is_second) {
    make_tiles<kLength, First>(job, job.passes[0], blockIdx.x);
  } else if constexpr (!std::is_void_v<Second>) {
    make_tiles<kLength, Second>(job, job.passes[1], blockIdx.x - job.first_blocks);
  }
}

// A row of the grid for each. The block's own copy of the work is aimed at its planes.
template <class First, class Second>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, kResidentWarps / kWarpsPerBlock)
    resample_twins(const __grid_constant__ Job job,
                   const __grid_constant__ std::array<Twin, kMostTwins> twins) {
  __shared__ Words<sizeof(Work) / 4> words;
  static_assert(alignof(decltype(words)) >= alignof(Work));
  Work& work = reinterpret_cast<Work&>(words);
  const bool is_second = blockIdx.x >= job.first_blocks;
  const int thread = threadIdx.y * kWarpSize + threadIdx.x;
  for (int i = thread; i < sizeof(Work) / 4; i += kWarpsPerBlock * kWarpSize)
    words[i] = reinterpret_cast<const uint32_t*>(&job.passes[is_second])[i];
  __syncthreads();
  if (thread == 0) {
    work.desc.sources[0].channel.plane.data = twins[blockIdx.y].in[is_second];
    work.desc.target.planes[0].plane.data = twins[blockIdx.y].out[is_second];
  }
  __syncthreads();
  grid_dependency_sync();
  if (is_second)
    return make_tiles<Length::Either, Second>(job, work, blockIdx.x - job.first_blocks);
  make_tiles<Length::Either, First>(job, work, blockIdx.x);
}

}  // namespace cudafx
