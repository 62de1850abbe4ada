// Every pass covers all patches of a batch in one launch. Its blocks are numbered through the
// patches, so that a thousand small boxes beside a large one cost no more than their area.

#include <algorithm>

#include "blur/coarse.cuh"
#include "blur/effects.h"
#include "picture/copy.h"

namespace cudafx::detail::blur {
namespace {

constexpr Size kBlock{kWarpSize, kFilterWarps};
constexpr int kThreads = kBlock.width * kBlock.height;
constexpr int kMaxPasses = 4;

// How one pass cuts a patch up among blocks.
struct Cut {
  int first_block = 0;
  int columns = 0;
  Rect extent;
  Size tile;
};

struct ListedPatch {
  Patch patch;
  Cut cuts[kMaxPasses];

  ListedPatch() = default;
  explicit ListedPatch(const Patch& listed) : patch(listed) {}
};

// The planes of a frame fit a kernel's parameters, which saves a transfer and the stall it brings.
struct PatchList {
  ListedPatch few[kMaxPlanes];
  const ListedPatch* many;
  int count;
};

// A copy in shared memory, since registers are too few to keep all of it.
__device__ __forceinline__ const ListedPatch& patch_of_block(const PatchList& list, int pass) {
  constexpr int kWords = sizeof(ListedPatch) / 4;
  __shared__ Words<kWords> copy;
  const int thread = threadIdx.y * kWarpSize + threadIdx.x;
  const auto has_started = [&](const ListedPatch* patches, int i) {
    return i < list.count && patches[i].cuts[pass].first_block <= static_cast<int>(blockIdx.x);
  };
  const auto fetch = [&](const ListedPatch& listed) {
    if (thread < kWords) copy[thread] = reinterpret_cast<const uint32_t*>(&listed)[thread];
  };
  int index = 0;
  if (list.many == nullptr) {
    while (has_started(list.few, index + 1)) ++index;
    fetch(list.few[index]);
  } else {
    grid_dependency_sync();
    for (int first = 1; first < list.count; first += kThreads)
      index += __syncthreads_count(has_started(list.many, first + thread));
    fetch(list.many[index]);
  }
  __syncthreads();
  return reinterpret_cast<const ListedPatch&>(copy);
}

// A Pass has an extent and a size of tile for each patch, and runs a tile. It awaits the stream
// itself. kMinBlocks is as many as fit a multiprocessor before its registers spill.
template <class Pass>
__global__ void __launch_bounds__(kThreads, Pass::kMinBlocks)
    run_pass(const __grid_constant__ PatchList list, int pass_index,
             const __grid_constant__ Pass pass) {
  const auto& [patch, cuts] = patch_of_block(list, pass_index);
  const Cut& cut = cuts[pass_index];
  const int index = blockIdx.x - cut.first_block;
  const int row = floor_div(index, cut.columns);
  const int column = index - row * cut.columns;
  const Rect tile{cut.extent.x + column * cut.tile.width, cut.extent.y + row * cut.tile.height,
                  cut.tile.width, cut.tile.height};
  pass.run(patch, tile.intersection(cut.extent));
}

// A step from effects.h as a pass, with a thread for each point.
template <PointwiseStep Step>
struct Pointwise {
  static constexpr int kMinBlocks = tuning::kPointwiseMinBlocks;
  Step step;

  static Rect extent(const Patch& patch) { return Rect::of(Step::extent(patch)); }
  static Size tile_size(const Patch& /*patch*/) { return kBlock; }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    grid_dependency_sync();
    const int x = tile.x + threadIdx.x;
    const int y = tile.y + threadIdx.y;
    if (x < tile.right() && y < tile.bottom()) step(patch, x, y);
  }
};

// The texels that downsampling reads with any weight, widened to whole vectors.
Rect footprint_of(const Patch& patch) {
  const auto begin = [](const CoarseAxis& axis) {
    return (axis.downsampled.first - 2) * axis.spacing;
  };
  const auto end = [](const CoarseAxis& axis) {
    return (axis.downsampled.end() + 1) * axis.spacing;
  };
  return Rect::between(begin(patch.x) & -16, begin(patch.y) & -2, round_up(end(patch.x), 16),
                       end(patch.y))
      .intersection(Rect::of(patch.in.size()));
}

// Copies what the patches read of pinned host memory into the GPU's, and points them at the copies.
// Downsampling reads short runs, some of them twice, and would take twice as long over the bus.
void stage_inputs(Gpu& gpu, Scratch& scratch, std::span<ListedPatch> list) {
  const auto as_bytes = [](const Patch& patch) {
    const Plane part = patch.in.crop(footprint_of(patch));
    return Plane{part.data, part.stride, round_up(part.row_bytes(), 16), part.height, 1};
  };
  size_t bytes = 0;
  for (const auto& [patch, cuts] : list) bytes += as_bytes(patch).width * as_bytes(patch).height;
  uint8_t* memory = scratch.array<uint8_t>(bytes);
  std::vector<PlaneCopy> copies;
  for (auto& [patch, cuts] : list) {
    if (!suits_loaders(patch.in)) continue;
    const Plane from = as_bytes(patch);
    const Rect part = footprint_of(patch);
    copies.push_back({from, {memory, from.width, from.width, from.height, 1}});
    // The copy's texels keep their coordinates. Nothing above or left of the footprint is read.
    patch.in = {memory, from.width, part.right(), part.bottom(), patch.in.texel_bytes};
    patch.in.data = patch.in.texel(-part.x, -part.y);
    memory += from.width * from.height;
  }
  copy_planes(gpu, copies);
}

// Calls `visit(pass)` for each pass of the batch, in order.
template <class Visit>
void for_each_pass(const PatchBatch& batch, const Visit& visit) {
  if (batch.effect != Effect::Blur) {
    return for_each_pointwise_step(
        batch, [&]<class Step>(const Step& step) { visit(Pointwise<Step>{step}); });
  }
  const bool has_aliased_chroma = std::ranges::any_of(
      batch.patches, [](const Patch& patch) { return patch.is_aliased_chroma(); });
  dispatch_kind(batch.kind(), [&]<SampleKind kKind>() {
    visit(Downsample<kKind>{});
    visit(Smooth<kPrecisionOf<kKind>>{});
    visit(Upsample<kKind>{batch.mask_rects, false});
    if (has_aliased_chroma) visit(Upsample<kKind>{batch.mask_rects, true});
  });
}

}  // namespace

void run_batch(Gpu& gpu, const PatchBatch& batch) {
  std::vector<ListedPatch> list(batch.patches.begin(), batch.patches.end());

  Scratch scratch(gpu);
  if (const Patch& first = batch.patches[0]; batch.effect == Effect::Blur &&
                                             first.in.data == first.out.data &&
                                             Gpu::is_pinned(first.in.data))
    stage_inputs(gpu, scratch, list);

  int blocks[kMaxPasses] = {};
  int index = 0;
  for_each_pass(batch, [&](const auto& pass) {
    for (auto& [patch, cuts] : list) {
      const Rect extent = pass.extent(patch);
      const Size tile = pass.tile_size(patch);
      cuts[index] = {blocks[index], ceil_div(extent.width, tile.width), extent, tile};
      blocks[index] += cuts[index].columns * ceil_div(extent.height, tile.height);
    }
    ++index;
  });

  PatchList on_gpu{{}, nullptr, static_cast<int>(list.size())};
  if (list.size() <= std::size(on_gpu.few)) {
    std::ranges::copy(list, on_gpu.few);
  } else {
    on_gpu.many = scratch.copy_of<ListedPatch>(list);
  }
  index = 0;
  for_each_pass(batch, [&]<class Pass>(const Pass& pass) {
    launch(gpu, run_pass<Pass>, {dim3(blocks[index]), dim3(kBlock.width, kBlock.height)}, on_gpu,
           index, pass);
    ++index;
  });
}

}  // namespace cudafx::detail::blur
