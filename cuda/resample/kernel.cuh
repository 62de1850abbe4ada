// The resampler's kernels. Each filters, converts and stores a pass, from global memory to global
// memory in the registers of a warp.
//
// A block is four warps side by side, and each makes a strip of warp tiles: a prologue, and then
// for each warp tile the reader's main loops and the epilogue. Scaling is limited by the latency
// and bandwidth of memory, and colour mapping by arithmetic.
#pragma once

#include "resample/epilogue.cuh"

namespace cudafx::detail::resample {

inline constexpr int kBlockThreads = kWarpsPerBlock * kWarpSize;

// The blocks of the second problem follow those of the first.
struct KernelParams {
  Problem problems[2];
  unsigned first_blocks = 0;
  // A pass with colour steps is always alone.
  ColourSteps colour_steps;
  const EotfTable* eotf_table = nullptr;
};

// `block` counts from the problem's first.
template <Reader R, MainLoop Loop>
__device__ __forceinline__ void make_strip(const KernelParams& params, const Problem& problem,
                                           unsigned block) {
  constexpr bool kIsSingleStep = std::is_same_v<Loop, typename R::SingleStep>;
  // The shuffle tells the compiler that x is warp-uniform.
  const int x =
      block % problem.block_columns * kWarpsPerBlock + __shfl_sync(kFullMask, threadIdx.y, 0);
  const int first = block / problem.block_columns * problem.strip_height;
  const int end = min(first + problem.strip_height, problem.warp_tiles.height);
  if (x >= problem.warp_tiles.width) return;

  if constexpr (R::kHasColourSteps) prefetch_eotf_table(params.eotf_table);
  Loop loop(problem);
  if constexpr (kIsSingleStep) {
    Fragment unused[R::kSlotCount][Loop::kTiles] = {};
    loop.move_to(x, first - 1, true);
    R::fill(loop, problem.desc, unused);
    if constexpr (R::kHasColourSteps) await_eotf_table();
  }
#pragma unroll 1
  for (int y = first; y < end; ++y) {
    Fragment slots[R::kSlotCount][Loop::kTiles] = {};
    loop.move_to(x, y);
    R::fill(loop, problem.desc, slots);
    if (R::kHasColourSteps && !kIsSingleStep && y == first) await_eotf_table();
    if (loop.is_split_k() && !problem.split_k.is_reduction) return;
    if constexpr (R::kSlotCount == kSlots) {
      epilogue<R>(slots, problem, params.colour_steps, x, y);
    } else {  // luma or chroma alone only has to be quantised
      store<R::kPrecision == Precision::SplitHalf>(slots, problem.desc.target,
                                                   x * Loop::kTiles * kFragmentSide + lane_column(),
                                                   y * kFragmentSide + lane_row());
    }
  }
}

// The main loops that a kernel is compiled with. Luma and chroma may each need either.
enum class Loops : uint8_t { SingleStep, General, Both };

template <Loops kLoops, Reader R>
__device__ __forceinline__ void run_problem(const KernelParams& params, const Problem& problem,
                                            unsigned block) {
  if constexpr (kLoops != Loops::General) {
    if (kLoops == Loops::SingleStep || problem.is_single_step)
      return make_strip<R, typename R::SingleStep>(params, problem, block);
  }
  if constexpr (kLoops != Loops::SingleStep)
    make_strip<R, typename R::General>(params, problem, block);
}

// `First` and `Second` are the Readers of the two problems. If they are the same, the problems
// share one copy of the code.
template <Loops kLoops, class First, class Second = void>
__global__ void __launch_bounds__(
    kBlockThreads, (kLoops == Loops::SingleStep ? First::kSingleStepWarps : kResidentWarps) /
                       kWarpsPerBlock) resample_item(const __grid_constant__ KernelParams params) {
  grid_dependency_sync();
  const bool is_second = blockIdx.x >= params.first_blocks;
  if constexpr (std::is_same_v<First, Second>) {
    run_problem<kLoops, First>(params, params.problems[is_second],
                               blockIdx.x - is_second * params.first_blocks);
  } else if (std::is_void_v<Second> || !is_second) {
    run_problem<kLoops, First>(params, params.problems[0], blockIdx.x);
  } else if constexpr (!std::is_void_v<Second>) {
    run_problem<kLoops, Second>(params, params.problems[1], blockIdx.x - params.first_blocks);
  }
}

// blockIdx.y picks the batch item. The block's own copy of the problem gets that item's addresses.
template <class First, class Second>
__global__ void __launch_bounds__(kBlockThreads, kResidentWarps / kWarpsPerBlock)
    resample_twins(const __grid_constant__ KernelParams params,
                   const __grid_constant__ std::array<Twin, kMostTwins> twins) {
  __shared__ Words<sizeof(Problem) / 4> words;
  static_assert(alignof(decltype(words)) >= alignof(Problem));
  Problem& problem = reinterpret_cast<Problem&>(words);
  const bool is_second = blockIdx.x >= params.first_blocks;
  const int thread = threadIdx.y * kWarpSize + threadIdx.x;
  for (int i = thread; i < sizeof(Problem) / 4; i += kBlockThreads)
    words[i] = reinterpret_cast<const uint32_t*>(&params.problems[is_second])[i];
  __syncthreads();
  if (thread == 0) {
    problem.desc.sources[0].channel.plane.data = twins[blockIdx.y].in[is_second];
    problem.desc.target.planes[0].plane.data = twins[blockIdx.y].out[is_second];
  }
  __syncthreads();
  grid_dependency_sync();
  if (is_second)
    return run_problem<Loops::Both, Second>(params, problem, blockIdx.x - params.first_blocks);
  run_problem<Loops::Both, First>(params, problem, blockIdx.x);
}

}  // namespace cudafx::detail::resample
