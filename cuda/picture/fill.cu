// Fills a list of planes, each with one texel. A thread stores four texels, and the kernel is
// limited by memory bandwidth.

#include "picture/fill.h"

#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx {
namespace {

constexpr int kFillsPerLaunch = 16;
constexpr int kTexelsPerThread = 4;

struct FillList {
  PlaneFill fills[kFillsPerLaunch];
};

template <int kTexelBytes>
__device__ __forceinline__ void fill_texels(const PlaneFill& job, int x, int y) {
  Words<kTexelBytes> words{};
  CUDAFX_UNROLL
  for (int i = 0; i < 4 * kTexelBytes; ++i)
    words[i / 4] |= byte_of(job.texel, i % kTexelBytes) << (8 * (i % 4));
  store_words(job.plane.texel(x, y), words, (job.plane.width - x) * kTexelBytes);
}

// blockIdx.z picks the plane.
__global__ void fill_planes(const __grid_constant__ FillList list) {
  grid_dependency_sync();
  const PlaneFill& job = list.fills[blockIdx.z];
  const int x = grid_x() * kTexelsPerThread;
  if (x >= job.plane.width || grid_y() >= job.plane.height) return;
  dispatch_texel_bytes(job.plane.texel_bytes,
                       [&]<int kBytes>() { fill_texels<kBytes>(job, x, grid_y()); });
}

}  // namespace

void run_fills(Gpu& gpu, std::span<const PlaneFill> fills) {
  while (!fills.empty()) {
    const int count = min<int>(fills.size(), kFillsPerLaunch);
    FillList list;
    Size extent;
    for (int i = 0; i < count; ++i) {
      const Plane& plane = (list.fills[i] = fills[i]).plane;
      extent = {max(extent.width, ceil_div(plane.width, kTexelsPerThread)),
                max(extent.height, plane.height)};
    }
    launch(gpu, fill_planes, Grid::covering(extent, {32, 8}, count), list);
    fills = fills.subspan(count);
  }
}

}  // namespace cudafx
