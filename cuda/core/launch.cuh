// Launching kernels on a Gpu.
#pragma once

#include <cuda_runtime.h>

#include "core/error.h"
#include "core/gpu.h"
#include "core/ptx.cuh"

namespace cudafx {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kFullMask = 0xFFFFFFFF;

// Throws "<action> failed: <cause>" unless `status` is success.
void check(cudaError_t status, const char* action);

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;
  // With programmatic dependent launch, blocks start while the previous kernel drains, and crowd
  // onto the multiprocessors that come free first. A grid of a few long blocks is faster without
  // it, since each block then gets a multiprocessor to itself.
  bool disables_pdl = false;

  // Makes a grid with a thread for every point of `extent`, for each of `depth` values of
  // blockIdx.z.
  static Grid covering(Size extent, Size block, int depth = 1) {
    return {dim3(ceil_div(extent.width, block.width), ceil_div(extent.height, block.height), depth),
            dim3(block.width, block.height)};
  }
};

__device__ __forceinline__ int grid_x() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ int grid_y() {
  return blockIdx.y * blockDim.y + threadIdx.y;
}

// Turns a flag into a template argument: calls `work.operator()<flag>()`.
__device__ __forceinline__ void dispatch_bool(bool flag, const auto& work) {
  if (flag) return work.template operator()<true>();
  work.template operator()<false>();
}

// How many blocks of this kernel fit on one multiprocessor at a time. The answer is cached.
template <class... Parameters>
int resident_blocks(Gpu& gpu, void (*kernel)(Parameters...), int threads, size_t shared_bytes = 0) {
  return gpu.resident_blocks(reinterpret_cast<const void*>(kernel), threads, shared_bytes);
}

// Queues a kernel on the device's stream, unless the grid is empty. The kernel must call
// grid_dependency_sync() before it touches global memory.
template <class... Parameters, class... Arguments>
void launch(Gpu& gpu, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  gpu.throw_if_cancelled();

  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      grid.blocks,  grid.threads, grid.shared_bytes,
      gpu.stream(), &overlap,     gpu.supports_pdl() && !grid.disables_pdl ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

template <class Work>
__global__ void for_each_point(Size extent, const __grid_constant__ Work work) {
  grid_dependency_sync();
  if (grid_x() < extent.width && grid_y() < extent.height) work(grid_x(), grid_y());
}

template <class Work>
void Gpu::for_each(Size extent, const Work& work) {
  launch(*this, for_each_point<Work>, Grid::covering(extent, {64, 4}), extent, work);
}

}  // namespace cudafx
