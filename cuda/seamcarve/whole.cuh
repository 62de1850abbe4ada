// The cheapest seam of the whole line.
//
// A block takes a half. Each of its warps takes a window of 256 columns, eight a lane, through a
// segment on its own. Ignorance of its neighbours creeps in a column a line from each side, so
// windows overlap by that much and meet only between segments.
#pragma once

#include "core/words.cuh"
#include "seamcarve/halves.cuh"

namespace cudafx {

inline constexpr int kLaneColumns = 8;
inline constexpr int kWindowYield = kWarpSize * kLaneColumns - 2 * kSegment;
inline constexpr int kMostWindows = 12;

template <class C>
struct LaneCells {
  using Key = typename C::Key;
  Words<kLaneColumns * sizeof(typename C::Cell) / 4> words;

  __device__ __forceinline__ void descend(Key (&keys)[kLaneColumns]) const {
    Key left = __shfl_up_sync(kFullMask, keys[kLaneColumns - 1], 1);
    const Key beyond = __shfl_down_sync(kFullMask, keys[0], 1);
    CUDAFX_UNROLL
    for (int i = 0; i < kLaneColumns; ++i) {
      const Key up = keys[i];
      const Key right = i + 1 < kLaneColumns ? keys[i + 1] : beyond;
      if constexpr (C::kProtects) {
        const typename C::Cell cell = C::kForward ? words[i] : words[i / 2] >> 16 * (i % 2);
        keys[i] = C::cheapest(cell, left, up, right) + C::own(cell);
      } else if constexpr (C::kForward) {
        // The same, with each unpacking, shift and sum in one instruction.
        const Key turning = min(__dp2a_hi(1U << kTagBits, words[i], left),
                                __dp2a_hi(1U << kTagBits << 16, words[i], right));
        keys[i] = __dp2a_lo(words[i], 32U, min(turning, up));
      } else {
        keys[i] = __dp2a_lo(words[i / 2], 32U << 8 * (i % 2), min(min(left, up), right));
      }
      left = up;
    }
  }
};

template <class Key>
__device__ __forceinline__ Key* keys_in_middle(const Halving& work, int half) {
  return reinterpret_cast<Key*>(work.keys) + 2 * half * work.pitch;
}

template <class C, bool kKeysInShared>
__global__ void __launch_bounds__(kMostWindows* kWarpSize, 1)
    descend_whole(Search search, Halving work) {
  using Key = typename C::Key;
  struct alignas(16) LaneKeys {
    Key key[kLaneColumns];
  };
  const int half = blockIdx.x;
  Key* const middle = keys_in_middle<Key>(work, half);
  const auto boundary = [&](int segment) {
    return (kKeysInShared ? dynamic_shared<Key>() : middle) +
           (work.segments - segment) % 2 * work.pitch;
  };
  const int length = search.sheet.length;
  const auto column_at = [&](int x) {
    return Column<C, LaneCells<C>>(work, half, x, x >= 0 && x < length);
  };
  const int lane = threadIdx.x % kWarpSize;
  // Through a shuffle, so that the compiler knows that the warp never diverges over it.
  const int first_window = __shfl_sync(kFullMask, threadIdx.x / kWarpSize * kWindowYield, 0);
  const int x_in_window = kLaneColumns * lane - kSegment;
  const int first_x = first_window + x_in_window;
  const int sweep = blockDim.x / kWarpSize * kWindowYield;
  const bool yields = x_in_window >= 0 && x_in_window < kWindowYield;

  // As many rows are on their way as the registers hold.
  constexpr int kAhead = C::kForward ? kSegment / 2 : kSegment;
  grid_dependency_sync();
  LaneCells<C> ahead[kAhead];
  CUDAFX_UNROLL
  for (int r = 0; r < kAhead; ++r) ahead[r] = column_at(first_x).at(0, r);

  for (int segment = 0; segment < work.segments; ++segment) {
    for (int window = first_window; window < length; window += sweep) {
      const int x = window + x_in_window;
      const bool is_inside = x >= 0 && x < length;
      LaneKeys keys{};
      if (is_inside && segment > 0) keys = *reinterpret_cast<LaneKeys*>(boundary(segment) + x);
      CUDAFX_UNROLL
      for (int i = 0; i < kLaneColumns; ++i) {
        const Key cost = is_inside && x + i < length ? keys.key[i] & ~Key{0xFF} : C::kUnreachable;
        keys.key[i] = cost | (kLaneColumns * lane + i);
      }

      const bool is_last = window + sweep >= length;
      const auto next = column_at(is_last ? first_x : x + sweep);
      CUDAFX_UNROLL
      for (int r = 0; r < kSegment; ++r) {
        ahead[r % kAhead].descend(keys.key);
        ahead[r % kAhead] = r + kAhead < kSegment
                                ? column_at(x).at(segment, r + kAhead)
                                : next.at(segment + is_last, r + kAhead - kSegment);
      }

      if (!is_inside || !yields) continue;
      *reinterpret_cast<LaneKeys*>(boundary(segment + 1) + x) = keys;
      if (segment + 1 == work.segments) *reinterpret_cast<LaneKeys*>(middle + x) = keys;
      const auto hop = [&](int i) {
        return static_cast<uint32_t>(keys.key[i]) - (kLaneColumns * lane + i);
      };
      *reinterpret_cast<Words<2>*>(work.hops_in(half, segment) + x) = {
          pack_bytes(hop(0), hop(1), hop(2), hop(3)), pack_bytes(hop(4), hop(5), hop(6), hop(7))};
    }
    __syncthreads();
  }
}

// From the middle line back to the end of `segment`, and on to its entry. Each round fetches all
// that the next four hops could need.
__device__ __forceinline__ int2 hop_to(const Halving& work, int length, int half, int segment,
                                       int x) {
  constexpr int kHops = 4;
  int end = x;
  for (int last = work.segments - 1; last >= segment; last -= kHops) {
    const int base = (x - 2 * kWarpSize) & ~3;
    const int column = clamp<int>(base + 4 * threadIdx.x, 0, (length - 1) & ~3);
    uint32_t hops[kHops];
    CUDAFX_UNROLL
    for (int i = 0; i < kHops; ++i) {
      hops[i] = *reinterpret_cast<uint32_t*>(work.hops_in(half, max(last - i, 0)) + column);
    }
    CUDAFX_UNROLL
    for (int i = 0; i < kHops; ++i) {
      if (last - i < segment) break;
      end = x;
      x += static_cast<int8_t>(__shfl_sync(kFullMask, hops[i], (x - base) / 4) >> 8 * (x % 4));
    }
  }
  return {x, end};
}

inline constexpr int kMeetingWarps = 8;

// A block finds where the halves meet. One warp then traces a segment.
template <class C>
__global__ void __launch_bounds__(kMeetingWarps* kWarpSize)
    trace_whole(Search search, Halving work) {
  using Key = typename C::Key;
  __shared__ uint64_t bests[kMeetingWarps];
  const int segment = blockIdx.x;
  const int half = blockIdx.y;
  const int length = search.sheet.length;
  grid_dependency_sync();
  uint64_t best = UINT64_MAX;
#pragma unroll 8
  for (int x = threadIdx.y * kWarpSize + threadIdx.x; x < length; x += kMeetingWarps * kWarpSize)
    best = min(best, crossing(keys_in_middle<Key>(work, 0)[x], keys_in_middle<Key>(work, 1)[x], x));
  best = least_in_warp(best);
  if (threadIdx.x == 0) bests[threadIdx.y] = best;
  __syncthreads();
  if (threadIdx.y > 0) return;
  best = least_in_warp(bests[threadIdx.x % kMeetingWarps]);
  if (segment == 0 && half == 0 && threadIdx.x == 0) {
    search.band_costs[0] = best >> 16;
    search.note_harm(best >> 16, Bands::whole(length));
    work.choices[0] = {true, 0};
  }

  const auto [entry, end] = hop_to(work, length, half, segment, best & 0xFFFF);
  trace_segment<C>(work, Bands::whole(length), 0, half, segment, entry, end, work.seams);
}

}  // namespace cudafx
