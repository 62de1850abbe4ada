// What the seam kernels share. Going through the lines is serial, so they halve it: one search
// comes down from the top, one up from the bottom, and they meet in the middle line. Of all the
// cheapest seams one lies leftmost in every line, so that finds the seam that one descent would.
//
// Each half goes in segments of 16 lines. A key's tag carries the column at which its path entered
// the segment. Leftmost paths never cross, so the least key has the tag that leftmost tie-breaking
// would give. The way back then hops a segment at a time, and all segments are traced at once.
// So nothing is stored line by line.
#pragma once

#include "core/launch.cuh"
#include "seamcarve/search.h"

namespace cudafx {

inline constexpr int kSegment = 16;
inline constexpr int kTagBits = 8;
inline constexpr int kMostBands = kMaxCarvedSide / Bands::kNarrow + 1;
inline constexpr int kMostSegments = kMaxCarvedSide / 2 / kSegment + 1;

// Cells lie in tiles, a segment high, so that the way from a row to the next is a constant.
inline constexpr int kTileColumns = 64;
inline constexpr int kTileCells = kSegment * kTileColumns;

struct alignas(4) Choice {
  bool is_taken;
  int16_t before;  // the seams taken from bands to its left
};

// The back end's share of a Search. Each half is a number of rows that ends in the middle line.
// Whatever they have beyond the sheet costs nothing.
struct Halving {
  int lines;
  int segments;  // of a half
  int pitch;
  int tiles;         // across
  uint8_t* cells;    // [half][segment][tile][row][column]
  uint8_t* outside;  // a tile that starts each row with eight cells of kOutside
  uint64_t* keys;    // [half][2][column]: of the whole line, after a segment and before it
  int8_t* hops;      // [half][segment][column]: of the whole line, from a path's end to its entry
  int16_t* joints;   // [band][half][segment + 1]: the seam's entry to each segment, and its end
  int16_t* seams;    // [seam][line]: the columns to remove, from left to right
  Choice* choices;   // by band
  size_t bytes = 0;

  explicit Halving(const Search& search)
      : lines(search.sheet.lines),
        segments(lines / 2 / kSegment + 1),
        pitch(search.sheet.pitch),
        tiles(ceil_div(pitch, kTileColumns)) {
    const auto take = [&]<class T>(T*& array, size_t count) {
      array = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(search.work) + bytes);
      bytes += (count * sizeof(T) + 15) / 16 * 16;
    };
    take(cells, size_t{2} * segments * tiles * kTileCells * (search.forward ? 4 : 2));
    take(outside, kTileCells * sizeof(uint32_t));
    take(keys, 2 * 2 * pitch);
    take(hops, 2 * segments * pitch);
    take(joints, search.most_bands() * 2 * (segments + 1));
    take(seams, search.most_bands() * lines);
    take(choices, search.most_bands());
  }

  constexpr int rows() const { return segments * kSegment; }
  constexpr int line_of(int half, int row) const {
    return lines / 2 + (half == 0 ? row + 1 - rows() : rows() - 1 - row);
  }
  constexpr bool has_line(int line) const { return line >= 0 && line < lines; }

  template <class C>
  __device__ __forceinline__ typename C::Cell* cell_at(int half, unsigned row, unsigned x) const {
    const unsigned tile = (half * segments + row / kSegment) * tiles + x / kTileColumns;
    return reinterpret_cast<typename C::Cell*>(cells) +
           (tile * kTileCells + row % kSegment * kTileColumns + x % kTileColumns);
  }
  __device__ __forceinline__ int8_t* hops_in(int half, int segment) const {
    return hops + (half * segments + segment) * pitch;
  }
  __device__ __forceinline__ int16_t* joints_of(int band, int half) const {
    return joints + (2 * band + half) * (segments + 1);
  }
};

// Some cells in every row of a half. Outside the search, all segments are the one at `outside`.
template <class C, class Cells = typename C::Cell>
class Column {
 public:
  using Cell = typename C::Cell;

  __device__ __forceinline__ Column(const Halving& work, int half, int x, bool is_inside)
      : top_(is_inside ? work.cell_at<C>(half, 0, x) : reinterpret_cast<Cell*>(work.outside)),
        step_(is_inside ? work.tiles * kTileCells : 0),
        last_segment_(work.segments - 1) {}

  // Segments beyond the last repeat it, so they may be fetched ahead of need.
  __device__ __forceinline__ Cells at(int segment, int row) const {
    return *reinterpret_cast<const Cells*>(top_ + min(segment, last_segment_) * step_ +
                                           row * kTileColumns);
  }

  __device__ __forceinline__ std::array<uint32_t, kSegment> operator[](int segment) const {
    std::array<uint32_t, kSegment> cells;
    CUDAFX_UNROLL
    for (int r = 0; r < kSegment; ++r) cells[r] = at(segment, r);
    return cells;
  }

 private:
  const Cell* top_;
  unsigned step_;
  int last_segment_;
};

// Takes a column a lane through a segment. Returns each row's turn, in two bits: 0, 1 or 2 for
// arriving from the left, above or the right. The outer lanes see themselves as neighbours.
template <class C>
__device__ __forceinline__ uint32_t descend_segment(const std::array<uint32_t, kSegment>& cells,
                                                    typename C::Key& key) {
  uint32_t turns = 0;
  CUDAFX_UNROLL
  for (int r = 0; r < kSegment; ++r) {
    const auto left = __shfl_up_sync(kFullMask, key, 1) + C::turn(cells[r], 0);
    const auto right = __shfl_down_sync(kFullMask, key, 1) + C::turn(cells[r], 1);
    const auto least = min(min(left, key), right);
    turns |= (least == left ? 0U : least == key ? 1U : 2U) << 2 * r;
    key = max(least + C::own(cells[r]), C::floor(cells[r]));
  }
  return turns;
}

// A warp fills in a seam from its entry to a segment to its end at `x`, by searching again from
// that entry alone. That can only make other paths dearer, so the same one wins.
template <class C>
__device__ __forceinline__ void trace_segment(const Halving& work, const Bands& bands, int band,
                                              int half, int segment, int entry, int x,
                                              int16_t* seam) {
  const int base = min(entry, x) - kSegment / 2 - 1;  // beyond the widest detour
  const int own = base + threadIdx.x;
  const Column<C> column(work, half, own, own >= bands.begin(band) && own < bands.end(band));
  typename C::Key key = own == entry ? 0 : C::kUnreachable;
  const uint32_t turns = descend_segment<C>(column[segment], key);
  int found = 0;
  CUDAFX_UNROLL
  for (int r = kSegment - 1; r >= 0; --r) {
    if (r == threadIdx.x) found = x;
    x += static_cast<int>(__shfl_sync(kFullMask, turns, x - base) >> 2 * r & 3) - 1;
  }
  const int line = work.line_of(half, segment * kSegment + threadIdx.x);
  if (threadIdx.x < kSegment && work.has_line(line)) seam[line] = found;
}

// A way through the middle line, as its cost above its column: the least is the one to take.
template <class Key>
__device__ __forceinline__ uint64_t crossing(Key down, Key up, int x) {
  return (uint64_t{down >> kTagBits} + (up >> kTagBits)) << 16 | x;
}

__device__ __forceinline__ uint64_t least_in_warp(uint64_t value) {
  CUDAFX_UNROLL
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value = min<uint64_t>(value, __shfl_xor_sync(kFullMask, value, distance));
  return value;
}

}  // namespace cudafx
