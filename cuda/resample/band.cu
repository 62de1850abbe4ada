#include "resample/band.cuh"

namespace cudafx {
namespace {

constexpr int kColumnAlignment = 4;  // a lane loads this many texels at once
constexpr int kHalvesPerFragment = kFragmentSide * kFragmentSide;

struct Group {
  int first_source;
  int chunks;
};

CUDAFX_PORTABLE Group group_of(const FilterAxis& axis, const BandLayout& layout, int index) {
  const SourceRange head = axis.sources_of(layout.tiling.first_output(index));
  const SourceRange tail = axis.sources_of(layout.tiling.first_output(index) + kFragmentSide - 1);
  const int first = min(head.first, tail.first) & -(layout.reads_down ? 1 : kColumnAlignment);
  return {first, (max(head.last, tail.last) - first) / kFragmentSide + 1};
}

// A thread an output, and a layer of the grid a band.
__global__ void build_bands(const __grid_constant__ Bands::Jobs jobs) {
  grid_dependency_sync();
  const auto& [axis, layout, band] = jobs.job[blockIdx.z];
  const int index = grid_y();
  if (index >= layout.groups(axis.outputs)) return;

  const Group group = group_of(axis, layout, index);
  if (threadIdx.x == 0) const_cast<int*>(band.first_sources)[index] = group.first_source;

  auto* halves = reinterpret_cast<__half*>(const_cast<HalfFragment*>(band.weights)) +
                 index * band.fragments_per_group * kHalvesPerFragment;
  const int parts = layout.is_precise ? 2 : 1;
  const int row = layout.ends_down ? mma_row(threadIdx.x) : mma_column(threadIdx.x);
  const auto set = [&](int source, int part, __half weight) {
    const int place = source % kFragmentSide;
    halves[(source / kFragmentSide * parts + part) * kHalvesPerFragment +
           half_index(row, layout.reads_down ? mma_row(place) : mma_column(place))] = weight;
  };
  for (int source = 0; source < band.chunks * kFragmentSide; ++source) {
    for (int part = 0; part < parts; ++part) set(source, part, __float2half(0));
  }
  // Each rounding error goes into the next weight, so that a flat picture stays flat.
  float owed = 0;
  axis.for_each_source(layout.tiling.first_output(index) + threadIdx.x,
                       [&](int source, float weight) {
                         owed += weight * kWeightScale;
                         for (int part = 0; part < parts && weight != 0; ++part) {
                           const __half half = __float2half(owed);
                           set(source - group.first_source, part, half);
                           owed -= __half2float(half);
                         }
                       });
}

// No group of any such axis has more.
int bound_on_chunks(const FilterAxis& axis) {
  const double span = (kFragmentSide - 1) * axis.ratio + axis.max_taps() + kColumnAlignment;
  return static_cast<int>(min<double>(span, axis.length)) / kFragmentSide + 1;
}

}  // namespace

Band Bands::add(const FilterAxis& axis, const BandLayout& layout) {
  const int groups = layout.groups(axis.outputs);
  const int parts = layout.is_precise ? 2 : 1;
  const size_t header_bytes = round_up(groups * static_cast<int>(sizeof(int)), 512);
  const auto [memory, is_stale, chunks] =
      tables_.next(gpu_,
                   {axis,
                    {layout.tiling.lead, layout.tiling.period, layout.reads_down, layout.ends_down,
                     parts, layout.gang}},
                   [&](const FilterAxis& longest) {
                     return header_bytes + sizeof(__half) * kHalvesPerFragment * groups *
                                               bound_on_chunks(longest) * parts;
                   });
  for (int group = 0; is_stale && group < groups; ++group)
    chunks = max(group == 0 ? 0 : chunks, group_of(axis, layout, group).chunks);
  const Band band{reinterpret_cast<int*>(memory),
                  reinterpret_cast<HalfFragment*>(memory + header_bytes), chunks, chunks * parts};
  if (is_stale) stale_.job[stale_count_++] = {axis, layout, band};
  return band;
}

void Bands::build() {
  int groups = 0;
  for (const Job& job : std::span(stale_.job, stale_count_))
    groups = max(groups, job.layout.groups(job.axis.outputs));
  launch(gpu_, build_bands,
         Grid::covering({kFragmentSide, groups}, {kFragmentSide, 4}, stale_count_), stale_);
}

}  // namespace cudafx
