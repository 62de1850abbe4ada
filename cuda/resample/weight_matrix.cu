// The kernel that fills in weight matrices. A thread evaluates the filter for one output. The work
// is tiny, and is limited by the latency of that serial loop.

#include "resample/weight_matrix.cuh"

#include "core/grouped_launch.cuh"

namespace cudafx::detail::resample {
namespace {

constexpr int kColumnAlignment = 4;  // a lane loads this many texels at once
constexpr int kTilesPerBlock = 4;
constexpr int kThreads = kTilesPerBlock * kFragmentSide;
constexpr int kHalvesPerFragment = kFragmentSide * kFragmentSide;

// The sources that one tile of outputs reads.
struct Footprint {
  int first_source;
  int k_tiles;
};

CUDAFX_PORTABLE Footprint footprint_of(const FilterAxis& axis, const WeightLayout& layout,
                                       int tile) {
  const SourceRange head = axis.sources_of(layout.tiling.first_output(tile));
  const SourceRange tail = axis.sources_of(layout.tiling.first_output(tile) + kFragmentSide - 1);
  const int first = min(head.first, tail.first) & -(layout.sources_are_rows ? 1 : kColumnAlignment);
  return {first, (max(head.last, tail.last) - first) / kFragmentSide + 1};
}

using Request = WeightMatrices::Request;
using Requests = ProblemList<Request, 8>;  // the matrices of one item travel in the parameter

__global__ void build_matrices(const __grid_constant__ Requests requests) {
  const auto [axis, layout, matrix, first_block] =
      problem_of_block<kThreads>(requests, [](const Request& r) { return r.first_block; });
  grid_dependency_sync();
  const int thread = threadIdx.y * kWarpSize + threadIdx.x;
  const int tile = (blockIdx.x - first_block) * kTilesPerBlock + thread / kFragmentSide;
  const int output = thread % kFragmentSide;
  if (tile >= layout.tiles(axis.outputs)) return;

  const int first_source = footprint_of(axis, layout, tile).first_source;
  if (output == 0) const_cast<int*>(matrix.first_sources)[tile] = first_source;

  auto* halves = reinterpret_cast<__half*>(const_cast<HalfFragment*>(matrix.fragments)) +
                 tile * matrix.fragments_per_tile * kHalvesPerFragment;
  const int row = layout.outputs_are_rows ? mma_row(output) : mma_column(output);
  const auto set = [&](int source, int part, __half weight) {
    const int k = source % kFragmentSide;
    halves[(source / kFragmentSide * layout.parts + part) * kHalvesPerFragment +
           half_index(row, layout.sources_are_rows ? mma_row(k) : mma_column(k))] = weight;
  };
  for (int source = 0; source < matrix.k_tiles * kFragmentSide; ++source) {
    for (int part = 0; part < layout.parts; ++part) set(source, part, __float2half(0));
  }
  // Error diffusion: each rounding error goes into the next weight, so a flat picture stays flat.
  float residual = 0;
  axis.for_each_source(layout.tiling.first_output(tile) + output, [&](int source, float weight) {
    residual += weight * kWeightScale;
    for (int part = 0; part < layout.parts && weight != 0; ++part) {
      const __half half = __float2half(residual);
      set(source - first_source, part, half);
      residual -= __half2float(half);
    }
  });
}

// An upper bound on the k-tiles of a tile, whatever the phase of the axis.
int max_k_tiles(const FilterAxis& axis) {
  const double span = (kFragmentSide - 1) * axis.ratio + axis.max_taps() + kColumnAlignment;
  return static_cast<int>(min<double>(span, axis.length)) / kFragmentSide + 1;
}

}  // namespace

WeightMatrix WeightMatrices::add(const FilterAxis& axis, const WeightLayout& layout) {
  const int tiles = layout.tiles(axis.outputs);
  const size_t header_bytes = round_up(tiles * static_cast<int>(sizeof(int)), 512);
  const auto [memory, is_new, k_tiles] =
      tables_.find(gpu_, axis,
                   {layout.tiling.halo, layout.tiling.period, layout.sources_are_rows,
                    layout.outputs_are_rows, layout.parts, layout.tiles_per_warp},
                   [&](const FilterAxis& longest) {
                     return header_bytes + sizeof(__half) * kHalvesPerFragment * tiles *
                                               max_k_tiles(longest) * layout.parts;
                   });
  for (int tile = 0; is_new && tile < tiles; ++tile)
    k_tiles = max(tile == 0 ? 0 : k_tiles, footprint_of(axis, layout, tile).k_tiles);
  const WeightMatrix matrix{reinterpret_cast<int*>(memory),
                            reinterpret_cast<HalfFragment*>(memory + header_bytes), k_tiles,
                            k_tiles * layout.parts};
  if (is_new) {
    requests_.push_back({axis, layout, matrix, blocks_});
    blocks_ += ceil_div(tiles, kTilesPerBlock);
  }
  return matrix;
}

void WeightMatrices::build() {
  Scratch scratch(gpu_);
  launch(gpu_, build_matrices, {dim3(blocks_), dim3(kWarpSize, kThreads / kWarpSize)},
         Requests::of(requests_, [&](auto requests) { return scratch.copy_of(requests); }));
}

}  // namespace cudafx::detail::resample
