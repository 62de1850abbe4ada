// The kernel that fills in weight matrices. A thread evaluates the filter for one output. The work
// is tiny, and is limited by the latency of that serial loop.

#include "resample/weight_matrix.cuh"

namespace cudafx::detail::resample {
namespace {

constexpr int kColumnAlignment = 4;  // a lane loads this many texels at once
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

// blockIdx.z picks the matrix.
__global__ void build_matrices(const __grid_constant__ WeightMatrices::Requests requests) {
  grid_dependency_sync();
  const auto& [axis, layout, matrix] = requests.request[blockIdx.z];
  const int tile = grid_y();
  if (tile >= layout.tiles(axis.outputs)) return;

  const int first_source = footprint_of(axis, layout, tile).first_source;
  if (threadIdx.x == 0) const_cast<int*>(matrix.first_sources)[tile] = first_source;

  auto* halves = reinterpret_cast<__half*>(const_cast<HalfFragment*>(matrix.fragments)) +
                 tile * matrix.fragments_per_tile * kHalvesPerFragment;
  const int row = layout.outputs_are_rows ? mma_row(threadIdx.x) : mma_column(threadIdx.x);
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
  axis.for_each_source(layout.tiling.first_output(tile) + threadIdx.x,
                       [&](int source, float weight) {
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
  const auto [memory, is_stale, k_tiles] =
      tables_.next(gpu_,
                   {axis,
                    {layout.tiling.halo, layout.tiling.period, layout.sources_are_rows,
                     layout.outputs_are_rows, layout.parts, layout.warp_tiles}},
                   [&](const FilterAxis& longest) {
                     return header_bytes + sizeof(__half) * kHalvesPerFragment * tiles *
                                               max_k_tiles(longest) * layout.parts;
                   });
  for (int tile = 0; is_stale && tile < tiles; ++tile)
    k_tiles = max(tile == 0 ? 0 : k_tiles, footprint_of(axis, layout, tile).k_tiles);
  const WeightMatrix matrix{reinterpret_cast<int*>(memory),
                            reinterpret_cast<HalfFragment*>(memory + header_bytes), k_tiles,
                            k_tiles * layout.parts};
  if (is_stale) stale_.request[stale_count_++] = {axis, layout, matrix};
  return matrix;
}

void WeightMatrices::build() {
  int tiles = 0;
  for (const Request& request : std::span(stale_.request, stale_count_))
    tiles = max(tiles, request.layout.tiles(request.axis.outputs));
  launch(gpu_, build_matrices,
         Grid::covering({kFragmentSide, tiles}, {kFragmentSide, 4}, stale_count_), stale_);
}

}  // namespace cudafx::detail::resample
