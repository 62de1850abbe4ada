// Finds the cheapest seam of the whole image, for the exact mode. See sweeps.cuh for the method.
//
// One block runs each sweep. A warp takes a window of 256 columns, eight for each lane, through a
// segment in its registers without synchronising. The columns that depend on its neighbours grow by
// one for each step on either side, so windows overlap by a halo of kSegmentRows and exchange keys
// only between segments.
//
// The sweep runs on two multiprocessors, and is limited by the latency of its chain of steps.
#pragma once

#include "core/words.cuh"
#include "seamcarve/sweeps.cuh"

namespace cudafx::detail::seamcarve {

// The columns of a window that are still valid after a segment.
inline constexpr int kWindowInterior = kWarpSize * kColumnsPerLane - 2 * kSegmentRows;

// The costs of a lane's columns at one step, as one vector load.
template <CostPolicy Model>
struct LaneCosts {
  using Key = typename Model::Key;
  Words<kColumnsPerLane * sizeof(typename Model::PixelCost) / 4> words;

  // Advances the lane's keys by this step.
  __device__ __forceinline__ void advance(Key (&keys)[kColumnsPerLane]) const {
    Key left = __shfl_up_sync(kFullMask, keys[kColumnsPerLane - 1], 1);
    const Key next_lane = __shfl_down_sync(kFullMask, keys[0], 1);
    CUDAFX_UNROLL
    for (int i = 0; i < kColumnsPerLane; ++i) {
      const Key up = keys[i];
      const Key right = i + 1 < kColumnsPerLane ? keys[i + 1] : next_lane;
      if constexpr (Model::kCountsProtected) {
        const typename Model::PixelCost cost =
            Model::kForward ? words[i] : words[i / 2] >> 16 * (i % 2);
        keys[i] = Model::best_predecessor(cost, left, up, right) + Model::own_key(cost);
      } else if constexpr (Model::kForward) {
        // This is the same recurrence, but one dp2a does each unpack, shift and add.
        const Key diagonal = min(__dp2a_hi(1U << kTagBits, words[i], left),
                                 __dp2a_hi(1U << kTagBits << 16, words[i], right));
        keys[i] = __dp2a_lo(words[i], 32U, min(diagonal, up));
      } else {
        keys[i] = __dp2a_lo(words[i / 2], 32U << 8 * (i % 2), min(min(left, up), right));
      }
      left = up;
    }
  }
};

// The keys with which a sweep arrives in the middle row.
template <class Key>
__device__ __forceinline__ Key* keys_in_middle(const Workspace& workspace, int sweep) {
  return reinterpret_cast<Key*>(workspace.keys) + 2 * sweep * workspace.pitch;
}

// blockIdx.x picks the sweep. The keys between segments are in shared memory if they fit.
template <CostPolicy Model, bool kKeysInShared>
__global__ void __launch_bounds__(kMaxSweepWarps* kWarpSize, 1)
    sweep_full_width(Search search, Workspace workspace) {
  using Key = typename Model::Key;
  struct alignas(16) LaneKeys {
    Key key[kColumnsPerLane];
  };
  const int sweep = blockIdx.x;
  Key* const middle = keys_in_middle<Key>(workspace, sweep);
  const auto checkpoint = [&](int segment) {
    return (kKeysInShared ? dynamic_shared<Key>() : middle) +
           (workspace.segments - segment) % 2 * workspace.pitch;
  };
  const int width = search.image.width;
  const auto column_at = [&](int x) {
    return CostColumn<Model, LaneCosts<Model>>(workspace, sweep, x, x >= 0 && x < width);
  };
  const int lane = threadIdx.x % kWarpSize;
  // The shuffle tells the compiler that this value is uniform across the warp.
  const int first_window = __shfl_sync(kFullMask, threadIdx.x / kWarpSize * kWindowInterior, 0);
  const int x_in_window = kColumnsPerLane * lane - kSegmentRows;
  const int first_x = first_window + x_in_window;
  const int window_stride = blockDim.x / kWarpSize * kWindowInterior;
  const bool is_interior = x_in_window >= 0 && x_in_window < kWindowInterior;

  // The loads run as many steps ahead as the registers allow.
  constexpr int kPrefetchSteps = Model::kForward ? kSegmentRows / 2 : kSegmentRows;
  grid_dependency_sync();
  LaneCosts<Model> prefetched[kPrefetchSteps];
  CUDAFX_UNROLL
  for (int r = 0; r < kPrefetchSteps; ++r) prefetched[r] = column_at(first_x).at(0, r);

  for (int segment = 0; segment < workspace.segments; ++segment) {
    for (int window = first_window; window < width; window += window_stride) {
      const int x = window + x_in_window;
      const bool is_inside = x >= 0 && x < width;
      LaneKeys keys{};
      if (is_inside && segment > 0) keys = *reinterpret_cast<LaneKeys*>(checkpoint(segment) + x);
      CUDAFX_UNROLL
      for (int i = 0; i < kColumnsPerLane; ++i) {
        // Each key's tag becomes its column within the window.
        const Key cost =
            is_inside && x + i < width ? keys.key[i] & ~Key{0xFF} : Model::kUnreachable;
        keys.key[i] = cost | (kColumnsPerLane * lane + i);
      }

      const bool is_last = window + window_stride >= width;
      const auto next = column_at(is_last ? first_x : x + window_stride);
      CUDAFX_UNROLL
      for (int r = 0; r < kSegmentRows; ++r) {
        prefetched[r % kPrefetchSteps].advance(keys.key);
        prefetched[r % kPrefetchSteps] =
            r + kPrefetchSteps < kSegmentRows
                ? column_at(x).at(segment, r + kPrefetchSteps)
                : next.at(segment + is_last, r + kPrefetchSteps - kSegmentRows);
      }

      // The interior of the window writes its checkpoint.
      if (!is_inside || !is_interior) continue;
      *reinterpret_cast<LaneKeys*>(checkpoint(segment + 1) + x) = keys;
      if (segment + 1 == workspace.segments) *reinterpret_cast<LaneKeys*>(middle + x) = keys;
      const auto entry_offset = [&](int i) {
        return static_cast<uint32_t>(keys.key[i]) - (kColumnsPerLane * lane + i);
      };
      *reinterpret_cast<Words<2>*>(workspace.entry_offsets_of(sweep, segment) + x) = {
          pack_bytes(entry_offset(0), entry_offset(1), entry_offset(2), entry_offset(3)),
          pack_bytes(entry_offset(4), entry_offset(5), entry_offset(6), entry_offset(7))};
    }
    __syncthreads();
  }
}

// Follows the seam from column `x` of the middle row back through the checkpoints, and returns the
// columns at which it enters and leaves `segment`. To hide latency, each round loads all the
// offsets that its four hops could need.
__device__ __forceinline__ int2 hop_to_segment(const Workspace& workspace, int width, int sweep,
                                               int segment, int x) {
  constexpr int kHopsPerRound = 4;
  int end = x;
  for (int last = workspace.segments - 1; last >= segment; last -= kHopsPerRound) {
    const int base = (x - 2 * kWarpSize) & ~3;
    const int column = clamp<int>(base + 4 * threadIdx.x, 0, (width - 1) & ~3);
    uint32_t entry_offsets[kHopsPerRound];
    CUDAFX_UNROLL
    for (int i = 0; i < kHopsPerRound; ++i) {
      entry_offsets[i] = *reinterpret_cast<uint32_t*>(
          workspace.entry_offsets_of(sweep, max(last - i, 0)) + column);
    }
    CUDAFX_UNROLL
    for (int i = 0; i < kHopsPerRound; ++i) {
      if (last - i < segment) break;
      end = x;
      x += static_cast<int8_t>(__shfl_sync(kFullMask, entry_offsets[i], (x - base) / 4) >>
                               8 * (x % 4));
    }
  }
  return {x, end};
}

// blockIdx.x picks the segment and blockIdx.y the sweep. Every block finds the column in which the
// sweeps meet, and its first warp then backtracks through the block's segment.
template <CostPolicy Model>
__global__ void __launch_bounds__(kArgminWarps* kWarpSize)
    backtrack_full_width(Search search, Workspace workspace) {
  using Key = typename Model::Key;
  __shared__ uint64_t warp_minima[kArgminWarps];
  const int segment = blockIdx.x;
  const int sweep = blockIdx.y;
  const int width = search.image.width;
  grid_dependency_sync();
  uint64_t best = UINT64_MAX;
#pragma unroll 8
  for (int x = threadIdx.y * kWarpSize + threadIdx.x; x < width; x += kArgminWarps * kWarpSize)
    best = min(best, meeting_key(keys_in_middle<Key>(workspace, 0)[x],
                                 keys_in_middle<Key>(workspace, 1)[x], x));
  best = warp_min(best);
  if (threadIdx.x == 0) warp_minima[threadIdx.y] = best;
  __syncthreads();
  if (threadIdx.y > 0) return;
  best = warp_min(warp_minima[threadIdx.x % kArgminWarps]);
  if (segment == 0 && sweep == 0 && threadIdx.x == 0) {
    search.strip_costs[0] = best >> 16;
    search.record_violation(best >> 16, Strips::single(width));
    workspace.selections[0] = {true, 0};
  }

  const auto [entry, end] = hop_to_segment(workspace, width, sweep, segment, best & 0xFFFF);
  backtrack_segment<Model>(workspace, Strips::single(width), 0, sweep, segment, entry, end,
                           workspace.seams);
}

}  // namespace cudafx::detail::seamcarve
