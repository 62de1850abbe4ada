// A grouped launch runs a list of problems of unequal sizes in one kernel, as a grouped GEMM does.
// Blocks are numbered through the problems, so a thousand small problems beside a large one cost no
// more than their area. Each problem records its first block, and each block looks up its problem.
#pragma once

#include <algorithm>

#include "core/launch.cuh"

namespace cudafx {

// A kernel parameter. A list of up to `kInline` problems travels in the parameter itself, which
// saves a transfer and the stall that comes with it. A longer list lies in global memory.
template <class Problem, int kInline>
struct ProblemList {
  Problem in_parameter[kInline];
  const Problem* in_memory = nullptr;
  int count = 0;

  // `upload(problems)` returns a copy in global memory. It is called only for a long list.
  static ProblemList of(std::span<const Problem> problems, const auto& upload) {
    ProblemList list{{}, nullptr, static_cast<int>(problems.size())};
    if (list.count <= kInline) {
      std::ranges::copy(problems, list.in_parameter);
    } else {
      list.in_memory = upload(problems);
    }
    return list;
  }

  constexpr const Problem* data() const { return in_memory != nullptr ? in_memory : in_parameter; }
};

// Copies an object to shared memory, which has one place for each type. All `kThreads` threads of
// the block call this, with blockDim.x equal to a warp.
template <int kThreads, class T>
__device__ __forceinline__ T& copy_to_shared(const T& object) {
  constexpr int kWords = sizeof(T) / 4;
  __shared__ __align__(16) uint32_t copy[kWords];
  CUDAFX_UNROLL
  for (int first = 0; first < kWords; first += kThreads) {
    const int word = first + threadIdx.y * kWarpSize + threadIdx.x;
    if (word < kWords) copy[word] = reinterpret_cast<const uint32_t*>(&object)[word];
  }
  __syncthreads();
  return reinterpret_cast<T&>(copy);
}

// Returns the problem that this block belongs to, as a copy in shared memory, since it would not
// fit in registers. `first_block_of(problem)` must not decrease along the list, and is 0 for the
// first. All threads of the block call this.
//
// Only a list in global memory waits for the previous kernel, so the caller still has to call
// grid_dependency_sync().
template <int kThreads, class Problem, int kInline>
__device__ __forceinline__ Problem& problem_of_block(const ProblemList<Problem, kInline>& list,
                                                     const auto& first_block_of) {
  const int thread = threadIdx.y * kWarpSize + threadIdx.x;
  const auto has_started = [&](const Problem* problems, int i) {
    return i < list.count && first_block_of(problems[i]) <= static_cast<int>(blockIdx.x);
  };
  int index = 0;
  if (list.in_memory == nullptr) {
    while (has_started(list.in_parameter, index + 1)) ++index;
    return copy_to_shared<kThreads>(list.in_parameter[index]);
  }
  // Each thread tests one problem, so most lists take a single round trip to memory.
  grid_dependency_sync();
  for (int first = 1; first < list.count; first += kThreads)
    index += __syncthreads_count(has_started(list.in_memory, first + thread));
  return copy_to_shared<kThreads>(list.in_memory[index]);
}

}  // namespace cudafx
