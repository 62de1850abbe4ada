// A separable filter between two regular grids, on the tensor cores.
//
// A block makes one tile of the output. First its warps filter across, a slab of 16 source rows
// each, into shared memory. Then they filter those slabs down. A weight depends only on the
// distance from output to source, so one short table holds every piece of the banded matrices.
#pragma once

#include "core/fragment.cuh"

namespace cudafx {

inline constexpr int kCombWarps = 8;

// Rounds down, also below zero. Exact for the sizes here, and a fifth of an integer division.
__device__ __forceinline__ int quotient(int dividend, int divisor) {
  return __float2int_rd((dividend + 0.5F) * reciprocal(divisor));
}

// One direction. Its two grids are laid on a finer one, which distances are measured on.
struct Comb {
  int source_pitch = 1;
  int output_pitch = 1;
  int offset = 0;  // of output 0 from source 0
  int reach = 0;   // the last distance with any weight

  constexpr int distance(int source, int output) const {
    return source * source_pitch - output * output_pitch - offset;
  }
  __device__ __forceinline__ int first_source(int output) const {
    return -in_sources(distance(0, output) + reach);
  }
  // Of 16 sources, from `first` to the last that `output` takes.
  __device__ __forceinline__ int chunks_between(int first, int output) const {
    return (in_sources(reach - distance(first, output)) >> 4) + 1;
  }
  __device__ __forceinline__ int in_sources(int length) const {
    return source_pitch == 1 ? length : quotient(length, source_pitch);
  }

  // The slabs that this many rows can need, and the rows that this many slabs are enough for.
  constexpr int slabs_for(int rows) const {
    return (((rows - 1) * output_pitch + 2 * reach) / source_pitch + 1) / kFragmentSide + 1;
  }
  constexpr int rows_for(int slabs) const {
    return ((slabs * kFragmentSide - 2) * source_pitch - 2 * reach) / output_pitch + 1;
  }
};

// Keeps the smallest weights out of the subnormals. The sums that a sink gets still have it.
inline constexpr float kCombScale = 0x1p12F;

// A lane's part of any chunk of weights, by the distance at its first element. A product exchanges
// the middle two of every four rows or columns, which the order here makes up for.
template <bool kPrecise, int kMostEntries, bool kDown>
class CombTable {
 public:
  __device__ __forceinline__ void build(const auto& comb, int first_thread) {
    constexpr int kThreads = kCombWarps * kWarpSize;
    for (int i = (threadIdx.y * kWarpSize + threadIdx.x + first_thread) % kThreads;
         i <= zeros(comb); i += kThreads) {
      Fragment weights;
      for_each_element([&](int r, int c) {
        const int source = kDown ? c / 2 + c % 2 * 2 : c;
        const int distance = abs(i - lead(comb) + source * comb.source_pitch - r * drop(comb));
        weights.at(r, c) = comb.weight(distance) * (distance <= comb.reach ? kCombScale : 0);
      });
      entries_[i] = SplitHalfFragment<kPrecise>::of(weights);
    }
  }

  __device__ __forceinline__ SplitHalfFragment<kPrecise> at(const Comb& comb, int source,
                                                            int output) const {
    return entries_[min<unsigned>(comb.distance(source, output) + lead(comb), zeros(comb))];
  }

 private:
  static constexpr int lead(const Comb& comb) { return comb.reach + 3 * comb.source_pitch; }
  // From a lane's upper output to its lower.
  static constexpr int drop(const Comb& comb) { return (kDown ? 1 : 2) * comb.output_pitch; }
  static constexpr int zeros(const Comb& comb) { return lead(comb) + comb.reach + drop(comb) + 1; }

  SplitHalfFragment<kPrecise> entries_[kMostEntries];
};

// The shared memory of a block, for combs of up to this reach and these pitches.
template <bool kPrecise, int kMostFragments, int kMostReach, int kMostPitch>
struct CombSpace {
  static constexpr int kEntries = 2 * kMostReach + 3 * kMostPitch + 4;

  CombTable<kPrecise, kEntries, false> across;
  CombTable<kPrecise, kEntries, true> down;
  SplitHalfFragment<kPrecise> slabs[kMostFragments / SplitHalfFragment<kPrecise>::kParts]
                                   [kWarpSize];
};

// Tensor cores cut off every term at the size of the largest. Deep samples would show that over a
// long sum, so each of their chunks is summed alone.
template <bool kPrecise>
__device__ __forceinline__ void accumulate(Fragment& sum, const auto& add_chunk) {
  if constexpr (!kPrecise) return add_chunk(sum);
  Fragment chunk = {};
  add_chunk(chunk);
  for_each_element([&](int r, int c) { sum.at(r, c) += chunk.at(r, c); });
}

// A warp's part of the way across: a gang of 16 outputs each, from pieces of `kQuartets` chunks.
// Both are interleaved, so that a lane has neighbours to load and to store.
template <int kQuartets, int kGang>
struct Span {
  static constexpr int kPieceWidth = kQuartets * kFragmentSide;

  int first;  // source
  int pieces;
  int output;  // the lane's upper one, in the first of the gang

  __device__ __forceinline__ Span(const Comb& comb, int left)
      : first(comb.first_source(left) & -(4 * kQuartets)),
        pieces(ceil_div(comb.chunks_between(first, left + kGang * kFragmentSide - 1), kQuartets)),
        output(left + lane_row() / 4 * 4 * kGang + lane_row() / 2 % 2) {}
};

template <int kQuartets, int kGang, class Source>
__device__ __forceinline__ void filter_slab(const Source& source, const Comb& comb,
                                            const auto& table, const Span<kQuartets, kGang>& span,
                                            int y, auto* slabs) {
  constexpr int kChannels = Source::kChannels;
  Fragment sums[kChannels * kGang] = {};
  const auto add_piece = [&](typename Source::Piece& piece, int x) {
    source.settle(piece, x, y);
    CUDAFX_UNROLL
    for (int i = 0; i < kQuartets * kChannels * kGang; ++i) {
      const int quartet = i / (kChannels * kGang);
      const int n = i % (kChannels * kGang);
      const auto weights = table.at(comb, x + 4 * quartet, span.output + 4 * (n % kGang));
      accumulate<Source::kPrecise>(sums[n], [&](Fragment& sum) {
        source.for_each_part(piece, quartet, n / kGang,
                             [&](HalfFragment part) { weights.mma_horizontal(sum, part); });
      });
    }
  };

  int left = span.first + kQuartets * lane_column();
  int count = span.pieces;
#pragma unroll 1
  do {
    const auto for_each_piece = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < Source::kBatch; ++i) {
        if (i > 0 && i >= count) break;
        work(i, left + i * span.kPieceWidth);
      }
    };
    typename Source::Piece pieces[Source::kBatch];
    for_each_piece([&](int i, int x) { pieces[i] = source.fetch(x, y); });
    for_each_piece([&](int i, int x) { add_piece(pieces[i], x); });
    left += Source::kBatch * span.kPieceWidth;
  } while ((count -= Source::kBatch) > 0);

  CUDAFX_UNROLL
  for (int n = 0; n < kChannels * kGang; ++n) {
    for_each_element([&](int r, int c) {
      sums[n].at(r, c) = sums[n].at(r, c) * (Source::kWorth / kCombScale) - source.centre;
    });
    slabs[n][threadIdx.x] = SplitHalfFragment<Source::kPrecise>::of(sums[n]).by_rows();
  }
}

// A source gives a lane two rows of a piece, and a sink takes two of a gang. The caller chooses
// tiles of 1, 2, 4 or 8 gangs across, whose slabs fit the space.
template <class Source, class Sink>
__device__ __forceinline__ void filter_tile(auto& space, const Source& source, Sink sink,
                                            const auto& across, const auto& down,
                                            const Rect& tile) {
  constexpr int kGang = Sink::kGang;
  constexpr int kSums = Source::kChannels * kGang;
  // A warp keeps to one column. The shuffle tells the compiler that all its lanes have one value.
  const int warp = __shfl_sync(kFullMask, threadIdx.y, 0);
  const int column_bits = 32 - __clz((tile.width - 1U) / (kGang * kFragmentSide));
  const int first_row = warp >> column_bits;
  const int row_step = kCombWarps >> column_bits;
  const int column = warp - (first_row << column_bits);
  const int left = tile.x + column * kGang * kFragmentSide;

  const int top = down.first_source(tile.y) & ~1;
  const int slabs = down.chunks_between(top, tile.bottom() - 1);
  auto* const own_slabs = space.slabs + column * slabs * kSums;
  if (left < tile.right()) {
    const Span<Source::kQuartets, kGang> span(across, left);
#pragma unroll 1
    for (int slab = first_row; slab < slabs; slab += row_step) {
      filter_slab(source, across, space.across, span, top + slab * kFragmentSide + lane_row(),
                  own_slabs + slab * kSums);
    }
  }
  __syncthreads();
  if (left >= tile.right()) return;

  const int x = left + kGang * lane_column();
  sink.move_to(x);
#pragma unroll 1
  for (int y = tile.y + first_row * kFragmentSide; y < tile.bottom();
       y += row_step * kFragmentSide) {
    Fragment sums[kSums];
    CUDAFX_UNROLL
    for (Fragment& sum : sums) sum = Fragment::of(Sink::kStart);
    const auto add = [&](int slab) {
      const auto weights =
          space.down.at(down, top + slab * kFragmentSide + lane_column(), y + lane_row());
      CUDAFX_UNROLL
      for (int n = 0; n < kSums; ++n) {
        accumulate<Source::kPrecise>(sums[n], [&](Fragment& sum) {
          weights.template mma_vertical<false>(sum,
                                               own_slabs[slab * kSums + n][threadIdx.x].by_rows());
        });
      }
    };
    int slab = (down.first_source(y) - top) >> 4;
    const int end = min(down.chunks_between(top, y + kFragmentSide - 1), slabs);
    add(slab);  // apart from the loop, where its sums need no copy of the start
#pragma unroll 1
    while (++slab < end) add(slab);
    if (x < tile.right() && y + lane_row() < tile.bottom()) sink.store(sums, y + lane_row());
  }
}

// Builds the tables, while the kernel before may still be running, and then waits for it.
__device__ __forceinline__ void prepare_combs(auto& space, const auto& across, const auto& down) {
  space.across.build(across, 0);
  space.down.build(down, kCombWarps * kWarpSize / 2);
  __syncthreads();
  grid_dependency_sync();
}

}  // namespace cudafx
