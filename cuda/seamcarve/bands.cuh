// The cheapest seam of every narrow band, and the choice among them.
#pragma once

#include "seamcarve/halves.cuh"

namespace cudafx {

// A block a band, and a warp a half.
template <class C>
__global__ void __launch_bounds__(2 * kWarpSize)
    search_bands(Search search, Halving work, Bands bands) {
  using Key = typename C::Key;
  __shared__ uint8_t entries[2][kMostSegments][kWarpSize];
  __shared__ Key ends[2][kWarpSize];
  const int lane = threadIdx.x;
  const int half = threadIdx.y;
  const int begin = bands.begin(blockIdx.x);
  const bool is_inside = begin + lane < bands.end(blockIdx.x);
  const Column<C> column(work, half, begin + lane, is_inside);
  grid_dependency_sync();

  // The compiler moves loads to a segment's end, so they are for the one after the next.
  std::array<uint32_t, kSegment> ahead[2] = {column[0], column[1]};
  Key key = is_inside ? 0 : C::kUnreachable;
#pragma unroll 1
  for (int segment = 0; segment < work.segments;) {
    CUDAFX_UNROLL
    for (auto& cells : ahead) {
      key = min(key >> kTagBits << kTagBits, C::kUnreachable) | lane;
      descend_segment<C>(cells, key);
      cells = column[segment + 2];
      entries[half][segment][lane] = key % kWarpSize;
      if (++segment == work.segments) break;
    }
  }
  ends[half][lane] = key;
  __syncthreads();

  const uint64_t best =
      least_in_warp(is_inside ? crossing(ends[0][lane], ends[1][lane], lane) : UINT64_MAX);
  if (lane > 0) return;
  if (half == 0) search.band_costs[blockIdx.x] = C::cost_of(best >> 16);
  int16_t* joints = work.joints_of(blockIdx.x, half);
  int x = best % kWarpSize;
  for (int segment = work.segments; segment >= 0; --segment) {
    joints[segment] = begin + x;
    if (segment > 0) x = entries[half][segment - 1][x];
  }
}

inline constexpr int kChoosingWarps = ceil_div(kMostBands, kWarpSize);

// Every block chooses the `count` cheapest bands, a thread a band, which is quicker than a launch
// for that alone. A row of blocks then traces the seam of one of them, a warp a segment.
template <class C>
__global__ void __launch_bounds__(kChoosingWarps* kWarpSize)
    trace_bands(Search search, Halving work, Bands bands, int count) {
  __shared__ SeamCost costs[kMostBands];
  __shared__ int taken_by_warp[kChoosingWarps];
  __shared__ int own_band;
  const int band = threadIdx.y * kWarpSize + threadIdx.x;
  const int band_count = bands.count();
  grid_dependency_sync();
  if (band < band_count) costs[band] = search.band_costs[band];
  __syncthreads();
  const int rank = band < band_count ? rank_of(costs, band_count, band) : count;
  const unsigned taken = __ballot_sync(kFullMask, rank < count);
  if (threadIdx.x == 0) taken_by_warp[threadIdx.y] = __popc(taken);
  __syncthreads();
  int before = __popc(taken & ((1U << threadIdx.x) - 1));
  for (int warp = 0; warp < threadIdx.y; ++warp) before += taken_by_warp[warp];
  if (rank < count && before == blockIdx.y) own_band = band;
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0 && band < band_count) {
    work.choices[band] = {rank < count, static_cast<int16_t>(before)};
    if (rank == count - 1) search.note_harm(costs[band], bands);
  }
  __syncthreads();

  const int segment = blockIdx.x * kChoosingWarps + threadIdx.y;
  if (segment >= work.segments) return;
  const int16_t* joints = work.joints_of(own_band, blockIdx.z) + segment;
  trace_segment<C>(work, bands, own_band, blockIdx.z, segment, joints[0], joints[1],
                   work.seams + blockIdx.y * work.lines);
}

}  // namespace cudafx
