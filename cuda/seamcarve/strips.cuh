// Finds the cheapest seam of every strip and selects among them, for the live mode. See sweeps.cuh
// for the method.
//
// A strip is one warp wide, so a step is two shuffles and needs no memory but the pixel's cost. The
// kernels are limited by the latency of the chain of steps.
#pragma once

#include "seamcarve/sweeps.cuh"

namespace cudafx::detail::seamcarve {

// blockIdx.x picks the strip, and threadIdx.y the sweep.
template <CostPolicy Model>
__global__ void __launch_bounds__(2 * kWarpSize)
    sweep_strips(Search search, Workspace workspace, Strips strips) {
  using Key = typename Model::Key;
  __shared__ uint8_t entries[2][kMaxSegments][kWarpSize];
  __shared__ Key middle_keys[2][kWarpSize];
  const int lane = threadIdx.x;
  const int sweep = threadIdx.y;
  const int begin = strips.begin(blockIdx.x);
  const bool is_inside = begin + lane < strips.end(blockIdx.x);
  const CostColumn<Model> column(workspace, sweep, begin + lane, is_inside);
  grid_dependency_sync();

  // The compiler sinks loads to the end of a segment, so they are issued two segments ahead.
  std::array<uint32_t, kSegmentRows> prefetched[2] = {column[0], column[1]};
  Key key = is_inside ? 0 : Model::kUnreachable;
#pragma unroll 1
  for (int segment = 0; segment < workspace.segments;) {
    CUDAFX_UNROLL
    for (auto& costs : prefetched) {
      key = min(key >> kTagBits << kTagBits, Model::kUnreachable) | lane;
      sweep_segment<Model>(costs, key);
      costs = column[segment + 2];
      entries[sweep][segment][lane] = key % kWarpSize;
      if (++segment == workspace.segments) break;
    }
  }
  middle_keys[sweep][lane] = key;
  __syncthreads();

  const uint64_t best = warp_min(
      is_inside ? meeting_key(middle_keys[0][lane], middle_keys[1][lane], lane) : UINT64_MAX);
  // One lane of each sweep hops back through the checkpoints.
  if (lane > 0) return;
  if (sweep == 0) search.strip_costs[blockIdx.x] = Model::seam_cost(best >> 16);
  int16_t* waypoints = workspace.waypoints_of(blockIdx.x, sweep);
  int x = best % kWarpSize;
  for (int segment = workspace.segments; segment >= 0; --segment) {
    waypoints[segment] = begin + x;
    if (segment > 0) x = entries[sweep][segment - 1][x];
  }
}

inline constexpr int kSelectionWarps = ceil_div(kMaxStrips, kWarpSize);

// Every block selects the `count` cheapest strips, with a thread for each strip. Repeating that is
// quicker than a launch of its own. blockIdx.y then picks one of the selected seams and blockIdx.z
// the sweep, and each warp backtracks through one segment.
template <CostPolicy Model>
__global__ void __launch_bounds__(kSelectionWarps* kWarpSize)
    select_and_backtrack(Search search, Workspace workspace, Strips strips, int count) {
  __shared__ SeamCost costs[kMaxStrips];
  __shared__ int selected_by_warp[kSelectionWarps];
  __shared__ int own_strip;
  const int strip = threadIdx.y * kWarpSize + threadIdx.x;
  const int strip_count = strips.count();
  grid_dependency_sync();
  if (strip < strip_count) costs[strip] = search.strip_costs[strip];
  __syncthreads();
  const int rank = strip < strip_count ? rank_of(costs, strip_count, strip) : count;
  const unsigned selected = __ballot_sync(kFullMask, rank < count);
  if (threadIdx.x == 0) selected_by_warp[threadIdx.y] = __popc(selected);
  __syncthreads();
  int before = __popc(selected & ((1U << threadIdx.x) - 1));
  for (int warp = 0; warp < threadIdx.y; ++warp) before += selected_by_warp[warp];
  if (rank < count && before == blockIdx.y) own_strip = strip;
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0 && strip < strip_count) {
    workspace.selections[strip] = {rank < count, static_cast<int16_t>(before)};
    if (rank == count - 1) search.record_violation(costs[strip], strips);
  }
  __syncthreads();

  const int segment = blockIdx.x * kSelectionWarps + threadIdx.y;
  if (segment >= workspace.segments) return;
  const int16_t* waypoints = workspace.waypoints_of(own_strip, blockIdx.z) + segment;
  backtrack_segment<Model>(workspace, strips, own_strip, blockIdx.z, segment, waypoints[0],
                           waypoints[1], workspace.seams + blockIdx.y * workspace.height);
}

}  // namespace cudafx::detail::seamcarve
