// What the seam kernels share: the layout of their workspace, and the sweep through one segment.
//
// The dynamic programme is serial from row to row, so it is limited by latency and not by bytes.
// Two things shorten that chain.
//
// First, the search is bidirectional. Sweep 0 comes down from the top while sweep 1 comes up from
// the bottom, and they meet in the middle row. Of all the cheapest seams, one is leftmost in every
// row, so this finds the same seam as a single downward sweep. A "step" counts rows in a sweep's
// own direction.
//
// Second, backtracking is checkpointed. A sweep goes in segments of kSegmentRows steps, and a key's
// tag carries the column at which its path entered the segment. Leftmost paths never cross, so the
// smallest key has the tag that leftmost tie-breaking would give. Backtracking hops from one
// checkpoint to the next, and then all segments are filled in at once by recomputing them. No
// backpointer is ever stored for a row.
#pragma once

#include "core/launch.cuh"
#include "seamcarve/search.h"

namespace cudafx::detail::seamcarve {

inline constexpr int kTagBits = 8;
inline constexpr int kMaxStrips = kMaxCarvedSide / kStripWidth + 1;
inline constexpr int kMaxSegments = kMaxCarvedSide / 2 / kSegmentRows + 1;

// Pixel costs are stored in tiles that are one segment high, so that the offset from one step to
// the next is a compile-time constant.
inline constexpr int kTileColumns = 64;
inline constexpr int kTileSize = kSegmentRows * kTileColumns;

// Whether a strip's seam is removed in this pass.
struct alignas(4) Selection {
  bool is_selected;
  int16_t selected_before;  // how many strips to the left have theirs removed
};

// The arrays within Search::workspace. Each sweep is a whole number of segments that ends in the
// middle row, so it may start outside the image. Those steps cost nothing.
struct Workspace {
  int height;
  int segments;  // in each sweep
  int pitch;
  int tiles;         // across the image
  uint8_t* costs;    // PixelCost [sweep][segment][tile][step][column]
  uint8_t* outside;  // a tile whose rows start with eight costs of kOutside
  // The full-width search alone uses the next two.
  uint64_t* keys;         // [sweep][2][column], double-buffered between segments
  int8_t* entry_offsets;  // [sweep][segment][column], from a path's exit to its entry
  int16_t* waypoints;     // [strip][sweep][segment + 1]: the seam's column at each checkpoint
  int16_t* seams;         // [seam][y]: the columns to remove, with the seams from left to right
  Selection* selections;  // [strip]
  size_t bytes = 0;

  explicit Workspace(const Search& search)
      : height(search.image.height),
        segments(height / 2 / kSegmentRows + 1),
        pitch(search.image.pitch),
        tiles(ceil_div(pitch, kTileColumns)) {
    const auto carve_out = [&]<class T>(T*& array, size_t count) {
      array = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(search.workspace) + bytes);
      bytes += (count * sizeof(T) + 15) / 16 * 16;
    };
    carve_out(costs, size_t{2} * segments * tiles * kTileSize * (search.forward ? 4 : 2));
    carve_out(outside, kTileSize * sizeof(uint32_t));
    carve_out(keys, 2 * 2 * pitch);
    carve_out(entry_offsets, 2 * segments * pitch);
    carve_out(waypoints, search.max_strips() * 2 * (segments + 1));
    carve_out(seams, search.max_strips() * height);
    carve_out(selections, search.max_strips());
  }

  constexpr int steps() const { return segments * kSegmentRows; }
  constexpr int y_of(int sweep, int step) const {
    return height / 2 + (sweep == 0 ? step + 1 - steps() : steps() - 1 - step);
  }
  constexpr bool has_row(int y) const { return y >= 0 && y < height; }

  template <CostPolicy Model>
  __device__ __forceinline__ typename Model::PixelCost* cost_at(int sweep, unsigned step,
                                                                unsigned x) const {
    const unsigned tile = (sweep * segments + step / kSegmentRows) * tiles + x / kTileColumns;
    return reinterpret_cast<typename Model::PixelCost*>(costs) +
           (tile * kTileSize + step % kSegmentRows * kTileColumns + x % kTileColumns);
  }
  __device__ __forceinline__ int8_t* entry_offsets_of(int sweep, int segment) const {
    return entry_offsets + (sweep * segments + segment) * pitch;
  }
  __device__ __forceinline__ int16_t* waypoints_of(int strip, int sweep) const {
    return waypoints + (2 * strip + sweep) * (segments + 1);
  }
};

// Reads a thread's pixel costs at every step of a sweep. `Loaded` is one PixelCost, or a vector of
// adjacent ones. A thread outside the search reads the `outside` tile for every segment, so the
// main loops need no branch for it.
template <CostPolicy Model, class Loaded = typename Model::PixelCost>
class CostColumn {
 public:
  using PixelCost = typename Model::PixelCost;

  __device__ __forceinline__ CostColumn(const Workspace& workspace, int sweep, int x,
                                        bool is_inside)
      : top_(is_inside ? workspace.cost_at<Model>(sweep, 0, x)
                       : reinterpret_cast<PixelCost*>(workspace.outside)),
        segment_stride_(is_inside ? workspace.tiles * kTileSize : 0),
        last_segment_(workspace.segments - 1) {}

  // Segments beyond the last one repeat it, so a loop may prefetch past its end.
  __device__ __forceinline__ Loaded at(int segment, int step) const {
    return *reinterpret_cast<const Loaded*>(top_ + min(segment, last_segment_) * segment_stride_ +
                                            step * kTileColumns);
  }

  __device__ __forceinline__ std::array<uint32_t, kSegmentRows> operator[](int segment) const {
    std::array<uint32_t, kSegmentRows> costs;
    CUDAFX_UNROLL
    for (int r = 0; r < kSegmentRows; ++r) costs[r] = at(segment, r);
    return costs;
  }

 private:
  const PixelCost* top_;
  unsigned segment_stride_;
  int last_segment_;
};

// Advances a warp's keys through one segment, with a lane for each column. Returns two bits of
// backpointer for each step: 0, 1 or 2 for arriving from the left, from above or from the right.
// The shuffles give the outer lanes themselves as neighbours.
template <CostPolicy Model>
__device__ __forceinline__ uint32_t sweep_segment(const std::array<uint32_t, kSegmentRows>& costs,
                                                  typename Model::Key& key) {
  uint32_t backpointers = 0;
  CUDAFX_UNROLL
  for (int r = 0; r < kSegmentRows; ++r) {
    const auto left = __shfl_up_sync(kFullMask, key, 1) + Model::diagonal_key(costs[r], 0);
    const auto right = __shfl_down_sync(kFullMask, key, 1) + Model::diagonal_key(costs[r], 1);
    const auto least = min(min(left, key), right);
    backpointers |= (least == left ? 0U : least == key ? 1U : 2U) << 2 * r;
    key = max(least + Model::own_key(costs[r]), Model::min_key(costs[r]));
  }
  return backpointers;
}

// A warp fills in the part of a seam that enters a segment at `entry` and leaves it at `x`. It
// sweeps the segment again, starting from that entry alone. That can only make the other paths
// dearer, so the same path wins.
template <CostPolicy Model>
__device__ __forceinline__ void backtrack_segment(const Workspace& workspace, const Strips& strips,
                                                  int strip, int sweep, int segment, int entry,
                                                  int x, int16_t* seam) {
  const int base = min(entry, x) - kSegmentRows / 2 - 1;  // left of the widest possible detour
  const int own_x = base + threadIdx.x;
  const CostColumn<Model> column(workspace, sweep, own_x,
                                 own_x >= strips.begin(strip) && own_x < strips.end(strip));
  typename Model::Key key = own_x == entry ? 0 : Model::kUnreachable;
  const uint32_t backpointers = sweep_segment<Model>(column[segment], key);
  int seam_x = 0;
  CUDAFX_UNROLL
  for (int r = kSegmentRows - 1; r >= 0; --r) {
    if (r == threadIdx.x) seam_x = x;
    x += static_cast<int>(__shfl_sync(kFullMask, backpointers, x - base) >> 2 * r & 3) - 1;
  }
  const int y = workspace.y_of(sweep, segment * kSegmentRows + threadIdx.x);
  if (threadIdx.x < kSegmentRows && workspace.has_row(y)) seam[y] = seam_x;
}

// The total cost of the seam through column `x` of the middle row, with `x` in the low 16 bits. The
// minimum of these is therefore the leftmost cheapest seam.
template <class Key>
__device__ __forceinline__ uint64_t meeting_key(Key from_top, Key from_bottom, int x) {
  return (uint64_t{from_top >> kTagBits} + (from_bottom >> kTagBits)) << 16 | x;
}

__device__ __forceinline__ uint64_t warp_min(uint64_t value) {
  CUDAFX_UNROLL
  for (int offset = kWarpSize / 2; offset > 0; offset /= 2)
    value = min<uint64_t>(value, __shfl_xor_sync(kFullMask, value, offset));
  return value;
}

}  // namespace cudafx::detail::seamcarve
