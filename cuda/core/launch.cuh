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
  // Blocks that start while the kernel before drains crowd onto the first multiprocessors to have
  // room. A few long ones do better to wait, and get one each.
  bool disables_pdl = false;

  // A thread for every point of `extent`, in each of `layers`.
  static Grid covering(Size extent, Size block, int layers = 1) {
    return {
        dim3(ceil_div(extent.width, block.width), ceil_div(extent.height, block.height), layers),
        dim3(block.width, block.height)};
  }
};

__device__ __forceinline__ int grid_x() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ int grid_y() {
  return blockIdx.y * blockDim.y + threadIdx.y;
}

// Calls `work.operator()<flag>()`.
__device__ __forceinline__ void dispatch_bool(bool flag, const auto& work) {
  if (flag) return work.template operator()<true>();
  work.template operator()<false>();
}

// Queues a kernel on the device's stream, unless the grid is empty. See grid_dependency_sync().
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
