// The seam search on the GPU, with no trip to the host.
//
// Going down is serial, so it is kept lean: costs stay in registers for a segment of 16 lines and
// nothing is stored on the way. Instead each key's tag carries the column at which its path entered
// the segment. Leftmost paths never cross, so the least key has the tag that leftmost tie-breaking
// would give. Climbing back then hops a segment at a time, and all segments are traced at once.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "seamcarve/search.h"

namespace cudafx {
namespace {

constexpr int kSegment = 16;
constexpr int kTagBits = 8;
constexpr int kMaxBands = 8192 / Bands::kNarrow + 1;

// The back end's share of a Search.
struct Work {
  int segments;
  int pitch;
  uint64_t* keys;    // two lines, for when shared memory can't hold them
  int8_t* hops;      // [segment][column]: from a path's last column in the segment to its entry
  int16_t* joints;   // [band][segment + 1]: the seam's column above each segment, and at its end
  uint8_t* outside;  // eight cells of kOutside
  int16_t* chosen;   // the bands to remove
  size_t bytes;

  explicit Work(const Search& search)
      : segments(ceil_div(search.sheet.lines, kSegment)), pitch(search.sheet.pitch), bytes(0) {
    const auto take = [&]<class T>(T*& array, size_t count) {
      array = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(search.work) + bytes);
      bytes += (count * sizeof(T) + 15) / 16 * 16;
    };
    take(outside, 8 * sizeof(uint32_t));
    take(keys, 2 * pitch);
    take(hops, size_t{1} * segments * pitch);
    take(joints, search.most_bands() * (segments + 1));
    take(chosen, search.most_bands());
  }
};

template <class C>
__device__ __forceinline__ const typename C::Cell* cells_in(const Search& search, int y) {
  return static_cast<const typename C::Cell*>(search.cells) + y * search.sheet.pitch;
}

// Four cells a thread. A line is padded with kOutside to the descent's whole vectors.
template <class C>
__global__ void price_cells(Search search, Work work) {
  await_stream();
  if (grid_y() == 0 && grid_x() < 8)
    reinterpret_cast<typename C::Cell*>(work.outside)[grid_x()] = C::kOutside;
  const Sheet& sheet = search.sheet;
  const int x = 4 * grid_x();
  const int y = grid_y();
  if (x >= round_up(sheet.length, 8) || y >= sheet.lines) return;
  // climb() fetches ahead of need, and so also hops that no band will have written.
  if (y % kSegment == 0)
    *reinterpret_cast<uint32_t*>(work.hops + y / kSegment * work.pitch + x) = 0;

  Spot near[3][6];
  CUDAFX_UNROLL
  for (int r = 0; r < 3; ++r) {
    const Spot* line = sheet.line(clamp(y - 1 + r, 0, sheet.lines - 1));
    const bool whole = x + 4 <= sheet.length;
    const Words<4> four = whole ? *reinterpret_cast<const Words<4>*>(line + x) : Words<4>{};
    CUDAFX_UNROLL
    for (int i = 0; i < 6; ++i) {
      near[r][i] = whole && i >= 1 && i <= 4 ? Spot{four[i - 1]}
                                             : line[clamp(x - 1 + i, 0, sheet.length - 1)];
    }
  }
  struct alignas(4 * sizeof(typename C::Cell)) {
    typename C::Cell cell[4];
  } four;
  CUDAFX_UNROLL
  for (int i = 0; i < 4; ++i) {
    four.cell[i] =
        x + i < sheet.length ? C::cell(near[0], near[1], near[2], i, i + 1, i + 2) : C::kOutside;
  }
  static_cast<decltype(four)*>(search.cells)[(y * sheet.pitch + x) / 4] = four;
}

// One line further down, with a column a lane. The outer lanes see themselves as neighbours.
template <class C>
__device__ __forceinline__ typename C::Key descend(typename C::Cell cell, typename C::Key key) {
  return C::cheapest(cell, __shfl_up_sync(kWholeWarp, key, 1), key,
                     __shfl_down_sync(kWholeWarp, key, 1)) +
         C::own(cell);
}

// A warp finishes a band: from each lane's best end, as (cost << 16 | column), it picks the seam
// and hops up it. Each round fetches all that the next four hops could need.
__device__ void climb(const Search& search, const Work& work, int band, uint64_t best) {
  for (int distance = 16; distance > 0; distance /= 2) {
    best = lesser<uint64_t>(best, __shfl_xor_sync(kWholeWarp, best, distance));
  }
  const int lane = threadIdx.x % kWarpSize;
  int16_t* joints = work.joints + band * (work.segments + 1);
  int x = best & 0xFFFF;
  if (lane == 0) {
    search.band_costs[band] = best >> 16;
    joints[work.segments] = x;
  }
  constexpr int kHops = 4;
  for (int segment = work.segments - 1; segment >= 0; segment -= kHops) {
    const int base = (x - 2 * kWarpSize) & ~3;
    const int column = clamp(base + 4 * lane, 0, work.pitch - 4);
    uint32_t hops[kHops];
    CUDAFX_UNROLL
    for (int i = 0; i < kHops; ++i) {
      hops[i] = *reinterpret_cast<const uint32_t*>(work.hops +
                                                   greater(segment - i, 0) * work.pitch + column);
    }
    CUDAFX_UNROLL
    for (int i = 0; i < kHops; ++i) {
      if (i > segment) break;
      x += static_cast<int8_t>(__shfl_sync(kWholeWarp, hops[i], (x - base) / 4) >> 8 * (x % 4));
      if (lane == 0) joints[segment - i] = x;
    }
  }
}

// Narrow bands: a warp each.
template <class C>
__global__ void __launch_bounds__(kWarpSize) descend_bands(Search search, Work work, Bands bands) {
  using Key = typename C::Key;
  await_stream();
  const int lane = threadIdx.x;
  const int x = bands.begin(blockIdx.x) + lane;
  const bool inside = x < bands.end(blockIdx.x);
  const int lines = search.sheet.lines;
  const auto load = [&](int y) {
    return inside && y < lines ? cells_in<C>(search, y)[x] : C::kOutside;
  };

  typename C::Cell ahead[kSegment];
  CUDAFX_UNROLL
  for (int r = 0; r < kSegment; ++r) ahead[r] = load(r);
  Key cost = 0;
  for (int segment = 0; segment < work.segments; ++segment) {
    Key key = (inside ? cost << kTagBits : C::kUnreachable) | lane;
    const int top = segment * kSegment;
    CUDAFX_UNROLL
    for (int r = 0; r < kSegment; ++r) {
      const Key next = descend<C>(ahead[r], key);
      key = top + r < lines ? next : key;
      ahead[r] = load(top + kSegment + r);
    }
    if (inside) work.hops[segment * work.pitch + x] = int(key & 0xFF) - lane;
    cost = key >> kTagBits;
  }
  __syncwarp();
  climb(search, work, blockIdx.x, inside ? uint64_t{cost} << 16 | x : UINT64_MAX);
}

// The whole line, in one block. A warp takes a window of 256 columns, eight a lane, through a
// segment on its own. Ignorance of its neighbours creeps in a column a line from each side, so
// windows overlap by that much and meet only between segments.
constexpr int kLaneColumns = 8;
constexpr int kWindowYield = kWarpSize * kLaneColumns - 2 * kSegment;
constexpr int kMaxWindowWarps = 12;

template <class C>
struct LaneCells {
  using Key = typename C::Key;
  Words<kLaneColumns * sizeof(typename C::Cell) / 4> words;

  // A lane's cells in every line. Outside the sheet, all lines are the one at `outside`.
  struct Column {
    const uint8_t* top;
    int pitch;
    int last_line;

    __device__ Column(const Search& search, const Work& work, int x)
        : last_line(search.sheet.lines - 1) {
      const bool inside = x >= 0 && x < search.sheet.length;
      top = inside ? reinterpret_cast<const uint8_t*>(cells_in<C>(search, 0) + x) : work.outside;
      pitch = inside ? search.sheet.pitch * sizeof(typename C::Cell) : 0;
    }
    __device__ LaneCells operator[](int y) const {
      return *reinterpret_cast<const LaneCells*>(top + int64_t{lesser(y, last_line)} * pitch);
    }
  };

  __device__ __forceinline__ void descend(Key (&keys)[kLaneColumns]) const {
    Key left = __shfl_up_sync(kWholeWarp, keys[kLaneColumns - 1], 1);
    const Key beyond = __shfl_down_sync(kWholeWarp, keys[0], 1);
    CUDAFX_UNROLL
    for (int i = 0; i < kLaneColumns; ++i) {
      const typename C::Cell cell = C::kForward ? words[i] : words[i / 2] >> 16 * (i % 2);
      const Key least =
          C::cheapest(cell, left, keys[i], i + 1 < kLaneColumns ? keys[i + 1] : beyond);
      left = keys[i];
      if constexpr (C::kForward || C::kProtects) {
        keys[i] = least + C::own(cell);
      } else {
        // The same, with the unpacking, the shift and the sum in one instruction.
        keys[i] = __dp2a_lo(words[i / 2], 128U << 8 * (i % 2), least);
      }
    }
  }
};

template <class C, bool kKeysInShared>
__global__ void __launch_bounds__(kMaxWindowWarps* kWarpSize, 1)
    descend_whole(Search search, Work work) {
  using Key = typename C::Key;
  using Column = typename LaneCells<C>::Column;
  struct alignas(16) LaneKeys {
    Key key[kLaneColumns];
  };
  Key* const boundaries = kKeysInShared ? dynamic_shared<Key>() : reinterpret_cast<Key*>(work.keys);
  const auto boundary = [&](int segment) { return boundaries + segment % 2 * work.pitch; };
  const int length = search.sheet.length;
  const int lane = threadIdx.x % kWarpSize;
  // Through a shuffle, so that the compiler knows that the warp never diverges over it.
  const int first_window = __shfl_sync(kWholeWarp, threadIdx.x / kWarpSize * kWindowYield, 0);
  const int x_in_window = kLaneColumns * lane - kSegment;
  const int first_x = first_window + x_in_window;
  const int sweep = blockDim.x / kWarpSize * kWindowYield;
  const bool yields =
      kLaneColumns * lane >= kSegment && kLaneColumns * lane < kSegment + kWindowYield;

  await_stream();
  LaneCells<C> ahead[kSegment];
  CUDAFX_UNROLL
  for (int r = 0; r < kSegment; ++r) ahead[r] = Column(search, work, first_x)[r];

  for (int segment = 0; segment < work.segments; ++segment) {
    const int top = segment * kSegment;
    for (int window = first_window; window < length; window += sweep) {
      const int x = window + x_in_window;
      const bool inside = x >= 0 && x < length;
      LaneKeys keys{};
      if (inside && segment > 0) keys = *reinterpret_cast<const LaneKeys*>(boundary(segment) + x);
      CUDAFX_UNROLL
      for (int i = 0; i < kLaneColumns; ++i) {
        const Key cost = inside && x + i < length ? keys.key[i] & ~Key{0xFF} : C::kUnreachable;
        keys.key[i] = cost | (kLaneColumns * lane + i);
      }

      const bool last_window = window + sweep >= length;
      const Column next(search, work, last_window ? first_x : x + sweep);
      const int next_top = last_window ? top + kSegment : top;
      const auto run = [&](int rows) {
        CUDAFX_UNROLL
        for (int r = 0; r < kSegment; ++r) {
          if (r < rows) ahead[r].descend(keys.key);
          ahead[r] = next[next_top + r];
        }
      };
      const int rows = search.sheet.lines - top;
      rows >= kSegment ? run(kSegment) : run(rows);

      if (inside && yields) {
        *reinterpret_cast<LaneKeys*>(boundary(segment + 1) + x) = keys;
        const auto hop = [&](int i) { return uint32_t(keys.key[i]) - (kLaneColumns * lane + i); };
        *reinterpret_cast<Words<2>*>(work.hops + segment * work.pitch + x) = {
            pack_bytes(hop(0), hop(1), hop(2), hop(3)), pack_bytes(hop(4), hop(5), hop(6), hop(7))};
      }
    }
    __syncthreads();
  }

  if (threadIdx.x >= kWarpSize) return;
  uint64_t best = UINT64_MAX;
  for (int x = lane; x < length; x += kWarpSize) {
    best = lesser(best, uint64_t{boundary(work.segments)[x] >> kTagBits} << 16 | x);
  }
  climb(search, work, 0, best);
}

__global__ void choose_bands(Search search, Work work, int bands, int count) {
  __shared__ SeamCost costs[kMaxBands];
  __shared__ bool taken[kMaxBands];
  await_stream();
  const int band = threadIdx.x;
  costs[band] = search.band_costs[band];
  __syncthreads();
  taken[band] = rank_of(costs, bands, band) < count;
  __syncthreads();
  int place = 0;
  for (int other = 0; other < band; ++other) place += taken[other] ? 1 : 0;
  if (taken[band]) work.chosen[place] = band;
}

// A warp fills in one segment of one seam, by searching again from the known entry alone. That can
// only make other paths dearer, so the same one wins.
template <class C>
__global__ void __launch_bounds__(kWarpSize) trace_segments(Search search, Work work, Bands bands) {
  using Key = typename C::Key;
  await_stream();
  const int segment = blockIdx.x;
  const int band = bands.count() == 1 ? 0 : work.chosen[blockIdx.y];
  const int16_t* joints = work.joints + band * (work.segments + 1) + segment;
  const int top = segment * kSegment;
  const int rows = lesser(kSegment, search.sheet.lines - top);
  const int base = lesser(joints[0], joints[1]) - kSegment / 2 - 1;  // beyond the widest detour
  const int x = base + threadIdx.x;
  const bool inside = x >= bands.begin(band) && x < bands.end(band);

  typename C::Cell cells[kSegment];
  CUDAFX_UNROLL
  for (int r = 0; r < kSegment; ++r) {
    cells[r] = inside && r < rows ? cells_in<C>(search, top + r)[x] : C::kOutside;
  }
  Key key = x == joints[0] ? 0 : C::kUnreachable;
  uint32_t turns = 0;  // two bits a line: 0, 1 or 2 for arriving from the left, above or the right
  CUDAFX_UNROLL
  for (int r = 0; r < kSegment; ++r) {
    key = C::cheapest(cells[r], __shfl_up_sync(kWholeWarp, key, 1), key | 1,
                      __shfl_down_sync(kWholeWarp, key, 1) | 2);
    turns |= uint32_t(key & 3) << 2 * r;
    key = (key & ~Key{3}) + C::own(cells[r]);
  }

  int column = joints[1];
  int16_t* seam = search.seams + blockIdx.y * search.sheet.lines + top;
  for (int r = rows - 1; r >= 0; --r) {
    if (threadIdx.x == 0) seam[r] = column;
    column += int(__shfl_sync(kWholeWarp, turns, column - base) >> 2 * r & 3) - 1;
  }
}

// A block closes the gaps in one line, in place. Spots only move left, so each round may write once
// all its threads have read.
constexpr int kClosingThreads = 256;

__global__ void __launch_bounds__(kClosingThreads) close_gaps(Search search, int count) {
  constexpr int kSpotsInFlight = 8;
  __shared__ int16_t gaps[kMaxBands];  // where each will be once those before it are closed
  await_stream();
  const Sheet& sheet = search.sheet;
  for (int i = threadIdx.x; i < count; i += kClosingThreads) {
    gaps[i] = search.seams[i * sheet.lines + blockIdx.x] - i;
  }
  __syncthreads();

  Spot* line = sheet.line(blockIdx.x);
  const int length = sheet.length - count;
  int passed = 0;
  for (int first = gaps[0]; first < length; first += kSpotsInFlight * kClosingThreads) {
    Spot spots[kSpotsInFlight];
    CUDAFX_UNROLL
    for (int i = 0; i < kSpotsInFlight; ++i) {
      const int x = first + i * kClosingThreads + threadIdx.x;
      while (passed < count && gaps[passed] <= x) ++passed;
      if (x < length) spots[i] = line[x + passed];
    }
    __syncthreads();
    CUDAFX_UNROLL
    for (int i = 0; i < kSpotsInFlight; ++i) {
      const int x = first + i * kClosingThreads + threadIdx.x;
      if (x < length) line[x] = spots[i];
    }
  }
}

}  // namespace

size_t search_bytes(Gpu& /*gpu*/, const Search& search) {
  return Work(search).bytes;
}

void find_seams(Gpu& gpu, const Search& search, const Bands& bands) {
  const Work work(search);
  const Sheet& sheet = search.sheet;
  with_costs(search, [&]<class C>() {
    launch(gpu, price_cells<C>,
           Grid::covering({round_up(sheet.length, 8) / 4, sheet.lines}, {32, 8}), search, work);
    if (bands.width <= Bands::kNarrow) {
      return launch(gpu, descend_bands<C>, {dim3(bands.count()), kWarpSize}, search, work, bands);
    }
    constexpr size_t kSharedBytes = 48 << 10;
    const size_t key_bytes = 2 * sheet.pitch * sizeof(typename C::Key);
    const bool in_shared = key_bytes <= kSharedBytes;
    const int warps = lesser(ceil_div(sheet.length, kWindowYield), kMaxWindowWarps);
    launch(gpu, in_shared ? descend_whole<C, true> : descend_whole<C, false>,
           {1, dim3(warps * kWarpSize), in_shared ? key_bytes : 0}, search, work);
  });
}

void remove_seams(Gpu& gpu, const Search& search, const Bands& bands, int count) {
  const Work work(search);
  if (bands.count() > 1) {
    launch(gpu, choose_bands, {1, dim3(bands.count())}, search, work, bands.count(), count);
  }
  with_costs(search, [&]<class C>() {
    launch(gpu, trace_segments<C>, {dim3(work.segments, count), kWarpSize}, search, work, bands);
  });
  launch(gpu, close_gaps, {dim3(search.sheet.lines), kClosingThreads}, search, count);
}

}  // namespace cudafx
