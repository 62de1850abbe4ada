// The filter itself: two banded matrix products on the tensor cores.
//
// A warp makes tiles of 16x16 values, and waits for no other.
//
//                  input
//               +----+----+----+
//     16 rows   |    |    |    |  x across  ->  mid     tile = the sum of down x mid,
//               +----+----+----+                        or turned on its side by
//     16 rows   |    |    |    |  x across  ->  mid     swapping the two operands
//               +----+----+----+
//
// Neighbouring warps read the same edges, which the caches serve. Halves have 11 bits: enough for
// 8-bit output once samples are centred on zero. Deeper output is "precise", and carries weights
// and sums as two halves each.
#pragma once

#include "picture/load.cuh"
#include "resample/band.cuh"

namespace cudafx {

// Filtered values stay as the products leave them, (code - centre) times this. The host folds that
// into the matrix and the codings.
inline constexpr float kSumPerCode = kSubnormalUnit * kWeightScale * kWeightScale;

// Where a sum across starts from.
__device__ __forceinline__ Fragment less_centre(float centre) {
  return Fragment::of(-centre * (kSubnormalUnit * kWeightScale));
}

// A far shrink has too few tiles to fill the chip. Slices then share out each tile's rows and leave
// their sums in memory, for a second launch to add up.
struct Slicing {
  static constexpr int kSumsPerTile = 2 * kSlots;  // weighted samples take two

  int slices = 1;
  bool adds_up = false;
  Fragment* sums = nullptr;  // by tile, sum, slice and lane
};

// A pass, for the kernel.
struct Work {
  PassDescriptor desc;
  Band across[kMaxFilters];
  Band down[kMaxFilters];
  Tiling columns;
  Tiling rows;
  bool is_short = false;
  bool is_matrix_to_rgba = false;
  bool mixes_to_nv12 = false;
  Size gangs;  // in the output; a gang is one tile, or a few short ones side by side
  unsigned block_columns = 0;
  int strip = 1;  // gangs that a warp makes, one below the other
  Slicing slicing;
};

// One warp's tiles, for filters of any length. `kOnePlane` if each tile is filtered just once,
// so that the next can use what it has in common with it.
template <bool kPrecise, bool kOnePlane = false>
class Tiles {
 public:
  static constexpr int kGang = 1;

  explicit __device__ Tiles(const Work& work) : work_(work) {}

  __device__ __forceinline__ void move_to(int x, int y) {
    tile_ = y * work_.gangs.width + x;
    x_ = work_.desc.transposes ? y : x;
    y_ = work_.desc.transposes ? x : y;
  }

  __device__ __forceinline__ bool is_sliced() const { return work_.slicing.slices > 1; }

  // Filters each of the loader's channels into `sums`, which hold zeros.
  template <class Loader>
  __device__ __forceinline__ void filter(const Loader& loader, int index, float centre,
                                         Fragment (*sums)[1]) {
    const Slicing& slicing = work_.slicing;
    const Band& across = work_.across[index];
    const Band& down = work_.down[index];
    if constexpr (sizeof(typename Loader::Fetched) * Chunk::kParts <= 8) {
      if (across.chunks <= kFew && down.chunks <= kFew && loader.plane.width >= 64 && !is_sliced())
        return add_few_chunks(loader, across, down, centre, sums);
    }
    if (!slicing.adds_up) add_chunks(loader, across, down, centre, sums);
    if (!is_sliced()) return;
    constexpr int kSums = Loader::kChannels;
    const auto part = [&, first = tile_ * Slicing::kSumsPerTile + sums_made_](
                          int i, int slice) -> Fragment& {
      return slicing.sums[((first + i) * slicing.slices + slice) * kWarpSize + threadIdx.x];
    };
    sums_made_ += kSums;
    if (!slicing.adds_up) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) part(i, blockIdx.z) = sums[i][0];
      return;
    }
#pragma unroll(8 / kSums)
    for (int slice = 0; slice < slicing.slices; ++slice) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) {
        Fragment more = part(i, slice);
        for_each_element([&](int r, int c) { sums[i][0].at(r, c) += more.at(r, c); });
      }
    }
  }

 private:
  using Chunk = SplitHalfFragment<kPrecise>;
  static constexpr int kFew = 3;  // chunks, which is enough to halve

  // Goes along each row of chunks in steps of a few. A step's loads are started at the end of the
  // step before, which also keeps the compiler from parting them.
  template <class Loader>
  __device__ __forceinline__ void add_chunks(const Loader& loader, const Band& across,
                                             const Band& down, float centre, Fragment (*sums)[1]) {
    constexpr int kStep =
        Loader::kPremultiplies && Loader::kChannels > 2 ? 1 : kFew;  // as registers allow
    const int left = across.first_sources[x_] + lane_column();
    const int top = down.first_sources[y_] + lane_row();
    typename Loader::Fetched upper[kStep];
    typename Loader::Fetched lower[kStep];
    Chunk weights[kStep];
    const auto for_each_chunk = [&](int first, const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < kStep; ++i) {
        if (i > 0 && first + i >= across.chunks) break;
        work(i, left + (first + i) * kFragmentSide);
      }
    };
    const auto fetch = [&](int row, int first) {
      if (row >= down.chunks) return;
      const int y = top + row * kFragmentSide;
      for_each_chunk(first, [&](int i, int x) {
        upper[i] = loader.fetch(x, min(y, loader.plane.height - 1));
        lower[i] = loader.fetch(x, min(y + 1, loader.plane.height - 1));
        weights[i] = across.chunk<Chunk>(x_, first + i);
      });
    };

    // At a whole ratio, a tile's first row of chunks is the last of the tile above.
    const bool may_keep = kOnePlane && !Loader::kPremultiplies && !work_.desc.transposes;
    const bool has_first_row = may_keep && top == kept_top_;
    kept_top_ = -1;
    fetch(blockIdx.z + has_first_row, 0);
    if (has_first_row) mma_vertical<Loader>(down.chunk<Chunk>(y_, 0), kept_, sums);
#pragma unroll 1
    for (int row = blockIdx.z + has_first_row; row < down.chunks; row += gridDim.z) {
      const Chunk down_weights = down.chunk<Chunk>(y_, row);
      Fragment mid[Loader::kChannels];
      CUDAFX_UNROLL
      for (Fragment& sum : mid) sum = less_centre(centre);
      const auto step = [&](int first) {
        for_each_depth(loader, [&](const auto& bits) {
          for_each_chunk(first, [&](int i, int x) {
            loader.inspect(upper[i], lower[i], x);
            CUDAFX_UNROLL
            for (int c = 0; c < Loader::kChannels; ++c)
              weights[i].mma_horizontal(mid[c], fragment_of(bits, upper[i], lower[i], c));
          });
        });
        const bool ends_row = first + kStep >= across.chunks;
        fetch(ends_row ? row + gridDim.z : row, ends_row ? 0 : first + kStep);
      };
      step(0);  // apart from the loop, where its sums need no copy of the centre
#pragma unroll 1
      for (int first = kStep; first < across.chunks; first += kStep) step(first);
      if (loader.has_failed()) return;
      round<Loader>(mid, kept_);
      mma_vertical<Loader>(down_weights, kept_, sums);
    }
    if (may_keep) kept_top_ = top + (down.chunks - 1) * kFragmentSide;
  }

  // Small texels at a small ratio fit in registers, so the whole tile waits for memory only once.
  // Lanes take other columns than the table expects, and borrow the weights of the lanes that had
  // them: so no piece lies beyond the row, and bytes come 16 at a time, which suits the cache.
  template <class Loader>
  __device__ __forceinline__ void add_few_chunks(const Loader& loader, const Band& across,
                                                 const Band& down, float centre,
                                                 Fragment (*sums)[1]) {
    constexpr int kQuartets = Loader::kTexelBytes == 1 ? 4 : 1;  // of texels, in a piece
    constexpr int kColumns = round_up(kFew, kQuartets);
    constexpr int kPieces = kColumns / kQuartets;
    struct alignas(kQuartets * sizeof(typename Loader::Fetched)) Piece {
      typename Loader::Fetched quartets[kQuartets];
    };
    const Plane& plane = loader.plane;
    const int top = down.first_sources[y_] + lane_row();
    if (!kOnePlane || columns_ == 0 || work_.desc.transposes) {
      const unsigned wanted = across.first_sources[x_] / 4U;
      const unsigned first =
          min(wanted / kQuartets, (plane.width - 1U) / (4 * kQuartets) + 1 - 4 * kPieces) +
          threadIdx.x % 4;
      offset_ = first * sizeof(Piece);
      columns_ = kQuartets > 1 || first - threadIdx.x % 4 < wanted ? kColumns : across.chunks;
      CUDAFX_UNROLL
      for (int i = 0; i < kColumns; ++i) {
        const unsigned quartet = (first + i / kQuartets * 4) * kQuartets + i % kQuartets - wanted;
        across_[i] = {};
        if (quartet / 4 < across.chunks)
          across_[i] = across.chunk<Chunk>(x_, quartet / 4, (threadIdx.x & ~3) + quartet % 4);
      }
    }

    Piece pieces[kFew][2][kPieces];
    Chunk down_weights[kFew];
    CUDAFX_UNROLL
    for (int row = kFew - 1; row >= 0; --row) {
      if (row > 0 && row >= down.chunks) continue;
      CUDAFX_UNROLL
      for (int lower = 0; lower < 2; ++lower) {
        const unsigned y = min(top + row * kFragmentSide + lower, plane.height - 1);
        const auto* from = reinterpret_cast<const Piece*>(
            plane.data + (offset_ + y * static_cast<unsigned>(plane.stride)));
        CUDAFX_UNROLL
        for (int i = kPieces - 1; i >= 0; --i) {
          if (i < 2 || i < columns_) pieces[row][lower][i] = load_with_l2_prefetch(from + 4 * i);
        }
      }
      down_weights[row] = down.chunk<Chunk>(y_, row);
    }

    CUDAFX_UNROLL
    for (int row = 0; row < kFew; ++row) {
      if (row > 0 && row >= down.chunks) break;
      Fragment mid[Loader::kChannels];
      CUDAFX_UNROLL
      for (Fragment& sum : mid) sum = less_centre(centre);
      for_each_depth(loader, [&](const auto& bits) {
        CUDAFX_UNROLL
        for (int i = 0; i < kColumns; ++i) {
          if (kQuartets == 1 && i >= 2 && i >= columns_) break;
          const auto& upper = pieces[row][0][i / kQuartets].quartets[i % kQuartets];
          const auto& lower = pieces[row][1][i / kQuartets].quartets[i % kQuartets];
          CUDAFX_UNROLL
          for (int c = 0; c < Loader::kChannels; ++c)
            across_[i].mma_horizontal(mid[c], fragment_of(bits, upper, lower, c));
        }
      });
      Chunk halves[Loader::kChannels];
      round<Loader>(mid, halves);
      mma_vertical<Loader>(down_weights[row], halves, sums);
    }
  }

  template <class Loader>
  static __device__ __forceinline__ void round(Fragment* mid, Chunk* halves) {
    CUDAFX_UNROLL
    for (int c = 0; c < Loader::kChannels; ++c) {
      if (Loader::kPremultiplies)
        for_each_element([&](int r, int i) { mid[c].at(r, i) *= 1 / kWeightScale; });
      halves[c] = Chunk::of(mid[c]);
    }
  }

  template <class Loader>
  __device__ __forceinline__ void mma_vertical(const Chunk& weights, const Chunk* halves,
                                               Fragment (*sums)[1]) const {
    dispatch_bool(work_.desc.transposes, [&]<bool kTransposes>() {
      CUDAFX_UNROLL
      for (int c = 0; c < Loader::kChannels; ++c)
        weights.template mma_vertical<kTransposes>(sums[c][0], halves[c]);
    });
  }

  const Work& work_;
  int tile_ = 0;
  int x_ = 0;  // along the input's rows
  int y_ = 0;
  int sums_made_ = 0;

  // The last row of chunks, filtered across.
  int kept_top_ = -1;
  Chunk kept_[kSlots];

  // For few chunks.
  int columns_ = 0;
  unsigned offset_ = 0;
  Chunk across_[4];
};

}  // namespace cudafx
