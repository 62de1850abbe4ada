// The rasteriser of raster.h on the GPU.
//
// Tiling. A block takes one row of chroma blocks as its band, and keeps the bitmaps in shared
// memory. It has a thread for each of a group's primitives, and then for each word.
//
// Limits. Every block looks at every primitive of the groups that meet its row, and those groups
// follow one another. So with few primitives in many groups, the time is the latency of that chain.

#include <cstring>

#include "core/grouped_launch.cuh"
#include "redact/raster.h"
#include "redact/tuning.h"

namespace cudafx::detail::redact {

struct BlockTeam {
  __device__ __forceinline__ void for_each(int begin, int end, const auto& work) const {
    for (int i = begin + threadIdx.x; i < end; i += tuning::kRasterThreads) work(i);
    __syncthreads();
  }
  __device__ __forceinline__ void set_bits(uint32_t& word, uint32_t bits) const {
    atomicOr(&word, bits);
  }
};

namespace {

// The groups and then their primitives. As one list they take at most one transfer, and none if
// they fit in the 4 KB that a kernel's parameters may have.
using ShapeList = ProblemList<uint64_t, 480>;

__global__ void __launch_bounds__(tuning::kRasterThreads)
    rasterise_rows(const __grid_constant__ Raster raster, const __grid_constant__ ShapeList shapes,
                   size_t group_count) {
  __shared__ uint32_t words[Raster::kBitmaps * kMaxSide / 32];
  blur::Stencil band = raster.band(blockIdx.x, 1);
  band.words = words;
  BlockTeam{}.for_each(0, Raster::kBitmaps * band.size(), [&](int i) { words[i] = 0; });
  grid_dependency_sync();
  const auto* groups = reinterpret_cast<const Group*>(shapes.data());
  raster.run(BlockTeam{}, band, {groups, group_count},
             reinterpret_cast<const Primitive*>(groups + group_count));
}

}  // namespace

void run_raster(Gpu& gpu, const Raster& raster, const Groups& shapes) {
  const size_t group_bytes = std::span(shapes.groups).size_bytes();
  const size_t primitive_bytes = std::span(shapes.primitives).size_bytes();
  std::vector<uint64_t> list((group_bytes + primitive_bytes + 7) / 8);
  std::memcpy(list.data(), shapes.groups.data(), group_bytes);
  std::memcpy(list.data() + group_bytes / 8, shapes.primitives.data(), primitive_bytes);
  Scratch scratch(gpu);
  launch(gpu, rasterise_rows, {dim3(raster.feather.hidden.rows()), tuning::kRasterThreads}, raster,
         ShapeList::of(list, [&](auto all) { return scratch.copy_of(all); }), shapes.groups.size());
}

}  // namespace cudafx::detail::redact
