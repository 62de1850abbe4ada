// The main loop for filters of any length: a separable filter as two chained matrix products.
//
//                  k-tiles of input
//                  +----+----+----+
//        16 rows   |    |    |    |   H = sum of horizontal weights * input^T, along the row
//                  +----+----+----+
//        16 rows   |    |    |    |   tile = sum of vertical weights * H^T, over the rows
//                  +----+----+----+
//
// H goes from the first product's accumulators to the second's operands by rounding alone, and
// never leaves its registers. Swapping the second product's operands transposes the tile.
//
// A warp makes its tiles alone, with no shared memory and no barrier. Neighbouring warps load the
// same edges, which the caches serve. The loop is limited by the latency of its loads, so it keeps
// as many in flight as its registers allow. docs/resampler.md follows one tile through it.
#pragma once

#include "resample/problem.cuh"

namespace cudafx::detail::resample {

// Whether a reader's channels all come from one plane, with one filter. Only then can a tile reuse
// the weights and the horizontal sums that it has in common with the tile above.
enum class Loaders : uint8_t { One, Several };

template <Precision kPrecision, Loaders kLoaders = Loaders::Several>
class GeneralLoop {
 public:
  static constexpr int kTiles = 1;

  explicit __device__ GeneralLoop(const Problem& problem) : problem_(problem) {}

  __device__ __forceinline__ void move_to(int x, int y) {
    tile_ = y * problem_.warp_tiles.width + x;
    x_ = problem_.desc.transposes ? y : x;
    y_ = problem_.desc.transposes ? x : y;
  }

  __device__ __forceinline__ bool is_split_k() const { return problem_.split_k.slices > 1; }

  template <Loader L>
  __device__ __forceinline__ void filter(const L& loader, int index, float centre,
                                         Fragment (*sums)[1]) {
    const SplitK& split_k = problem_.split_k;
    const WeightMatrix& horizontal = problem_.horizontal[index];
    const WeightMatrix& vertical = problem_.vertical[index];
    // Registers bound the size of what is unrolled, and its window has to fit in a row.
    if constexpr (sizeof(typename L::Fetched) * Weights::kParts <= 8) {
      if (horizontal.k_tiles <= kStages && vertical.k_tiles <= kStages &&
          loader.plane.width >= kMaxWindow && !is_split_k())
        return filter_unrolled(loader, horizontal, vertical, centre, sums);
    }
    if (!split_k.is_reduction) filter_pipelined(loader, horizontal, vertical, centre, sums);
    if (!is_split_k()) return;

    constexpr int kSums = L::kChannels;
    const auto partial_sum = [&, first = tile_ * SplitK::kSumsPerTile + sums_made_](
                                 int i, int slice) -> Fragment& {
      return split_k.partial_sums[((first + i) * split_k.slices + slice) * kWarpSize + threadIdx.x];
    };
    sums_made_ += kSums;
    if (!split_k.is_reduction) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) partial_sum(i, blockIdx.z) = sums[i][0];
      return;
    }
#pragma unroll(8 / kSums)
    for (int slice = 0; slice < split_k.slices; ++slice) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) {
        Fragment more = partial_sum(i, slice);
        for_each_element([&](int r, int c) { sums[i][0].at(r, c) += more.at(r, c); });
      }
    }
  }

 private:
  using Weights = Operand<kPrecision>;
  using RowSums = Operand<kPrecision>;                  // H, rounded to fp16
  static constexpr int kMaxWindow = 4 * kFragmentSide;  // in texels
  static constexpr bool kReuses = kLoaders == Loaders::One;

  // Walks along each row of k-tiles in steps of a few. Each step ends by issuing the loads of the
  // next. Across that loop edge, the compiler can't sink the loads down to their uses.
  template <Loader L>
  __device__ __forceinline__ void filter_pipelined(const L& loader, const WeightMatrix& horizontal,
                                                   const WeightMatrix& vertical, float centre,
                                                   Fragment (*sums)[1]) {
    // Premultiplying four channels leaves registers for only one k-tile.
    constexpr int kStep = L::kPremultiplies && L::kChannels > 2 ? 1 : kStages;
    const int left = horizontal.first_sources[x_] + lane_column();
    const int top = vertical.first_sources[y_] + lane_row();
    typename L::Fetched upper[kStep];  // a lane holds two rows of each k-tile
    typename L::Fetched lower[kStep];
    Weights weights[kStep];
    const auto for_each_k_tile = [&](int first, const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < kStep; ++i) {
        if (i > 0 && first + i >= horizontal.k_tiles) break;
        work(i, left + (first + i) * kFragmentSide);
      }
    };
    const auto prefetch = [&](int row, int first) {
      if (row >= vertical.k_tiles) return;
      const int y = top + row * kFragmentSide;
      for_each_k_tile(first, [&](int i, int x) {
        upper[i] = loader.fetch(x, min(y, loader.plane.height - 1));
        lower[i] = loader.fetch(x, min(y + 1, loader.plane.height - 1));
        weights[i] = horizontal.load<Weights>(x_, first + i);
      });
    };

    // At some ratios, such as 2, a tile's first row of k-tiles is the last row of the tile above.
    const bool may_reuse = kReuses && !L::kPremultiplies && !problem_.desc.transposes;
    const bool has_first_row = may_reuse && top == last_row_top_;
    last_row_top_ = -1;
    prefetch(blockIdx.z + has_first_row, 0);
    if (has_first_row) mma_vertical<L>(vertical.load<Weights>(y_, 0), last_row_, sums);
#pragma unroll 1
    for (int row = blockIdx.z + has_first_row; row < vertical.k_tiles; row += gridDim.z) {
      const Weights vertical_weights = vertical.load<Weights>(y_, row);
      Fragment row_sums[L::kChannels];
      CUDAFX_UNROLL
      for (Fragment& sum : row_sums) sum = centred_accumulator(centre);
      const auto step = [&](int first) {
        for_each_depth(loader, [&](const auto& bits) {
          for_each_k_tile(first, [&](int i, int x) {
            loader.inspect(upper[i], lower[i], x);
            CUDAFX_UNROLL
            for (int c = 0; c < L::kChannels; ++c)
              weights[i].mma_horizontal(row_sums[c], fragment_of(bits, upper[i], lower[i], c));
          });
        });
        const bool ends_row = first + kStep >= horizontal.k_tiles;
        prefetch(ends_row ? row + gridDim.z : row, ends_row ? 0 : first + kStep);
      };
      step(0);  // peeled, so that mma reads the constant centre, and not a copy for each channel
#pragma unroll 1
      for (int first = kStep; first < horizontal.k_tiles; first += kStep) step(first);
      if (loader.has_failed()) return;
      to_operands<L>(row_sums, last_row_);
      mma_vertical<L>(vertical_weights, last_row_, sums);
    }
    if (may_reuse) last_row_top_ = top + (vertical.k_tiles - 1) * kFragmentSide;
  }

  // With small texels and at most 3x3 k-tiles, a tile's whole input fits in registers. So this
  // issues all its loads first, and waits for memory only once.
  //
  // A vector is four texels. The matrix expects vector v of a row in k-tile v / 4, from the lane
  // with threadIdx.x % 4 == v % 4. Here the four lanes of a row load a window of it that is
  // convenient for memory instead: it is aligned to a load, and moves left if it would pass the
  // row's end. One-byte texels also come four vectors to a 16-byte load:
  //
  //     vectors of the window    0 1 2 3   4 5 6 7   8 9 10 11   12 13 14 15
  //     the lane that loads it   0 0 0 0   1 1 1 1   2 2  2  2    3  3  3  3
  //
  // A sum is indifferent to the order of its terms, so samples need no shuffle. Each lane just
  // takes the weights of the k-tile and the lane that its vector was meant for.
  template <Loader L>
  __device__ __forceinline__ void filter_unrolled(const L& loader, const WeightMatrix& horizontal,
                                                  const WeightMatrix& vertical, float centre,
                                                  Fragment (*sums)[1]) {
    constexpr int kVectorsPerLoad = L::kTexelBytes == 1 ? 4 : 1;
    constexpr int kVectors = round_up(kStages, kVectorsPerLoad);  // of a lane, in each row
    constexpr int kLoads = kVectors / kVectorsPerLoad;
    struct alignas(kVectorsPerLoad * sizeof(typename L::Fetched)) Load {
      typename L::Fetched vectors[kVectorsPerLoad];
    };
    const Plane& plane = loader.plane;
    const int top = vertical.first_sources[y_] + lane_row();
    // Down a strip that is not transposed, the columns and their weights stay the same.
    if (!kReuses || vectors_ == 0 || problem_.desc.transposes) {
      const unsigned first_vector = horizontal.first_sources[x_] / 4U;
      const unsigned loads_in_row = (plane.width - 1U) / (4 * kVectorsPerLoad) + 1;
      const unsigned window = min(first_vector / kVectorsPerLoad, loads_in_row - 4 * kLoads);
      const unsigned first_load = window + threadIdx.x % 4;
      offset_ = first_load * sizeof(Load);
      vectors_ = kVectorsPerLoad > 1 || window < first_vector ? kVectors : horizontal.k_tiles;
      CUDAFX_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        // A vector outside the tile's k-tiles, on either side, gets weights of zero.
        const unsigned vector = (first_load + i / kVectorsPerLoad * 4) * kVectorsPerLoad +
                                i % kVectorsPerLoad - first_vector;
        horizontal_weights_[i] = {};
        if (vector / 4 < horizontal.k_tiles)
          horizontal_weights_[i] =
              horizontal.load<Weights>(x_, vector / 4, (threadIdx.x & ~3) + vector % 4);
      }
    }

    // The loads run backwards, so that the first product needs the last of them, and the compiler
    // can't start it before all are issued. Two vectors a row are always loaded, without a branch.
    Load loads[kStages][2][kLoads];
    Weights vertical_weights[kStages];
    CUDAFX_UNROLL
    for (int row = kStages - 1; row >= 0; --row) {
      if (row > 0 && row >= vertical.k_tiles) continue;
      CUDAFX_UNROLL
      for (int lower = 0; lower < 2; ++lower) {
        const unsigned y = min(top + row * kFragmentSide + lower, plane.height - 1);
        const auto* from = reinterpret_cast<const Load*>(
            plane.data + (offset_ + y * static_cast<unsigned>(plane.stride)));
        CUDAFX_UNROLL
        for (int i = kLoads - 1; i >= 0; --i) {
          if (i < 2 || i < vectors_) loads[row][lower][i] = load_with_l2_prefetch(from + 4 * i);
        }
      }
      vertical_weights[row] = vertical.load<Weights>(y_, row);
    }

    CUDAFX_UNROLL
    for (int row = 0; row < kStages; ++row) {
      if (row > 0 && row >= vertical.k_tiles) break;
      Fragment row_sums[L::kChannels];
      CUDAFX_UNROLL
      for (Fragment& sum : row_sums) sum = centred_accumulator(centre);
      for_each_depth(loader, [&](const auto& bits) {
        CUDAFX_UNROLL
        for (int i = 0; i < kVectors; ++i) {
          if (kVectorsPerLoad == 1 && i >= 2 && i >= vectors_) break;
          const auto& upper = loads[row][0][i / kVectorsPerLoad].vectors[i % kVectorsPerLoad];
          const auto& lower = loads[row][1][i / kVectorsPerLoad].vectors[i % kVectorsPerLoad];
          CUDAFX_UNROLL
          for (int c = 0; c < L::kChannels; ++c)
            horizontal_weights_[i].mma_horizontal(row_sums[c], fragment_of(bits, upper, lower, c));
        }
      });
      RowSums operands[L::kChannels];
      to_operands<L>(row_sums, operands);
      mma_vertical<L>(vertical_weights[row], operands, sums);
    }
  }

  // Rounds horizontal sums to fp16. Premultiplied samples are far larger than subnormals, and their
  // sums would overflow with the weights' scale left in.
  template <Loader L>
  static __device__ __forceinline__ void to_operands(Fragment* row_sums, RowSums* operands) {
    CUDAFX_UNROLL
    for (int c = 0; c < L::kChannels; ++c) {
      if (L::kPremultiplies)
        for_each_element([&](int r, int i) { row_sums[c].at(r, i) *= 1 / kWeightScale; });
      operands[c] = RowSums::of(row_sums[c]);
    }
  }

  template <Loader L>
  __device__ __forceinline__ void mma_vertical(const Weights& weights, const RowSums* operands,
                                               Fragment (*sums)[1]) const {
    dispatch_bool(problem_.desc.transposes, [&]<bool kTransposes>() {
      CUDAFX_UNROLL
      for (int c = 0; c < L::kChannels; ++c)
        weights.template mma_vertical<kTransposes>(sums[c][0], operands[c]);
    });
  }

  const Problem& problem_;
  int tile_ = 0;
  int x_ = 0;  // the tile of the horizontal matrix, and of the vertical one
  int y_ = 0;
  int sums_made_ = 0;  // for split-K, whose strips have one tile

  // What filter_pipelined() keeps: the horizontal sums of the last row of k-tiles, and where it
  // was.
  int last_row_top_ = -1;
  RowSums last_row_[kSlots];

  // What filter_unrolled() keeps: how many vectors the lane has in a row (0 before the first tile),
  // their byte offset, and their weights.
  int vectors_ = 0;
  unsigned offset_ = 0;
  Weights horizontal_weights_[4];
};

}  // namespace cudafx::detail::resample
