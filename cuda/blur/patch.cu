// Patches on the GPU. An effect is a few passes: those of coarse.cuh for a blur, and otherwise the
// steps of effects.h. Each pass is one grouped launch over all patches of a batch, with a block for
// each tile. The tiles of all passes are planned at once, so the list is uploaded only once.

#include <algorithm>

#include "blur/coarse.cuh"
#include "blur/effects.h"
#include "core/grouped_launch.cuh"
#include "picture/copy.h"

namespace cudafx::detail::blur {
namespace {

constexpr Size kBlock{kWarpSize, kFilterWarps};
constexpr int kThreads = kBlock.width * kBlock.height;
constexpr int kMaxPasses = 4;

template <class T>
concept PatchPass = requires(const T pass, const Patch& patch, const Rect& tile) {
  { T::kMinBlocks } -> std::convertible_to<int>;  // for __launch_bounds__
  // On the host: the points that the pass computes, and how many of them a block takes.
  { pass.extent(patch) } -> std::same_as<Rect>;
  { pass.tile_size(patch) } -> std::same_as<Size>;
  // The work of a block, which must call grid_dependency_sync().
  pass.run(patch, tile);
};

// How one pass divides a patch among blocks, in row-major order.
struct Tiling {
  int first_block = 0;
  int columns = 0;
  Rect extent;
  Size tile;
};

struct TiledPatch {
  Patch patch;
  Tiling tilings[kMaxPasses];

  TiledPatch() = default;
  explicit TiledPatch(const Patch& untiled) : patch(untiled) {}
};

// The planes of a whole frame fit in the kernel's parameters.
using PatchList = ProblemList<TiledPatch, kMaxPlanes>;

template <PatchPass Pass>
__global__ void __launch_bounds__(kThreads, Pass::kMinBlocks)
    run_pass(const __grid_constant__ PatchList list, int pass_index,
             const __grid_constant__ Pass pass) {
  const auto& [patch, tilings] = problem_of_block<kThreads>(
      list, [&](const TiledPatch& tiled) { return tiled.tilings[pass_index].first_block; });
  const auto& [first_block, columns, extent, size] = tilings[pass_index];
  const int index = blockIdx.x - first_block;
  const int row = floor_div(index, columns);
  const int column = index - row * columns;
  const Rect tile =
      Rect::of(size).moved(extent.x + column * size.width, extent.y + row * size.height);
  pass.run(patch, tile.intersection(extent));
}

// A step from effects.h as a pass, with a thread for each point of a few rows.
template <PointwiseStep Step>
struct Pointwise {
  static constexpr int kMinBlocks = tuning::kPointwiseMinBlocks;
  Step step;

  static Rect extent(const Patch& patch) { return Rect::of(Step::extent(patch)); }
  static Size tile_size(const Patch& patch) {
    const Size size = Step::extent(patch);
    const int rows_per_thread = size.width * size.height / tuning::kPointwisePointsPerRow;
    return {kBlock.width, kBlock.height * clamp(rows_per_thread, 1, tuning::kPointwiseMaxRows)};
  }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    grid_dependency_sync();
    const int x = tile.x + threadIdx.x;
    if (x >= tile.right()) return;
#pragma unroll 1
    for (int y = tile.y + threadIdx.y; y < tile.bottom(); y += kBlock.height) step(patch, x, y);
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
void stage_inputs(Gpu& gpu, Scratch& scratch, std::span<TiledPatch> list) {
  const auto as_bytes = [](const Patch& patch) {
    const Plane part = patch.in.crop(footprint_of(patch));
    return Plane{part.data, part.stride, round_up(part.row_bytes(), 16), part.height, 1};
  };
  size_t bytes = 0;
  for (const auto& [patch, tilings] : list) bytes += as_bytes(patch).width * as_bytes(patch).height;
  uint8_t* memory = scratch.array<uint8_t>(bytes);
  std::vector<PlaneCopy> copies;
  for (auto& [patch, tilings] : list) {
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
    return for_each_pointwise_step<1>(
        batch, [&]<class Step>(const Step& step) { visit(Pointwise<Step>{step}); });
  }
  const bool has_aliased_chroma = std::ranges::any_of(
      batch.patches, [](const Patch& patch) { return patch.is_aliased_chroma(); });
  dispatch_kind(batch.kind(), [&]<SampleKind kKind>() {
    visit(Downsample<kKind>{});
    visit(Smooth<kPrecisionOf<kKind>>{});
    visit(Upsample<kKind>{false});
    if (has_aliased_chroma) visit(Upsample<kKind>{true});
  });
}

}  // namespace

void run_batch(Gpu& gpu, const PatchBatch& batch) {
  std::vector<TiledPatch> list(batch.patches.begin(), batch.patches.end());

  // Only work in place is done directly on pinned host memory.
  Scratch scratch(gpu);
  if (const Patch& first = batch.patches[0]; batch.effect == Effect::Blur &&
                                             first.in.data == first.out.data &&
                                             Gpu::is_pinned(first.in.data))
    stage_inputs(gpu, scratch, list);

  int blocks[kMaxPasses] = {};
  int index = 0;
  for_each_pass(batch, [&](const auto& pass) {
    for (auto& [patch, tilings] : list) {
      const Rect extent = pass.extent(patch);
      const Size tile = pass.tile_size(patch);
      tilings[index] = {blocks[index], ceil_div(extent.width, tile.width), extent, tile};
      blocks[index] += tilings[index].columns * ceil_div(extent.height, tile.height);
    }
    ++index;
  });

  const PatchList on_gpu =
      PatchList::of(list, [&](std::span<const TiledPatch> all) { return scratch.copy_of(all); });
  index = 0;
  for_each_pass(batch, [&]<class Pass>(const Pass& pass) {
    launch(gpu, run_pass<Pass>, {dim3(blocks[index]), dim3(kBlock.width, kBlock.height)}, on_gpu,
           index, pass);
    ++index;
  });
}

}  // namespace cudafx::detail::blur
