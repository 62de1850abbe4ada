// A separable polyphase filter from one regular grid to another, on the tensor cores. All three
// passes of the coarse blur (coarse.cuh) are this filter, with other weights, sources and sinks.
//
// Along each axis, the filter is a banded matrix with a row for every output and a column for every
// input. MMAs apply it in 16x16 fragments (core/fragment.cuh). Two words are used throughout:
//
//     chunk   16 inputs along one axis: the K dimension of one MMA
//     slab    16 input rows that have been filtered horizontally, and not yet vertically
//
// Tiling. A block of 8 warps makes one tile of the output. The tile is 1, 2, 4 or 8 warp tiles
// wide, and the warps are dealt out evenly over those columns. It takes two phases:
//
//   1. Horizontal. The input rows that the tile depends on are cut into slabs, which the warps of a
//      column take in turn. A warp loads its rows from global memory straight into registers,
//      multiplies them by the weights chunk by chunk, and leaves the slab in shared memory.
//   2. Vertical, after a barrier. The warps of a column take 16 output rows each in turn. A warp
//      multiplies the slabs under those rows by the weights, and hands the sums to the sink.
//
// The banded matrices are never stored. A weight depends only on the distance from output to input,
// so a short table by distance, which each block builds for itself, holds every fragment of them.
//
// Limits. A block is short-lived, and its table, its loads and its two phases follow one another.
// So the filter depends on occupancy, and on several loads in flight, to hide their latency.
#pragma once

#include <concepts>

#include "core/fragment.cuh"

namespace cudafx::detail::blur {

inline constexpr int kFilterWarps = 8;

// Rounds down, also below zero. It is exact for the sizes of frames, and costs a fifth of an
// integer division.
__device__ __forceinline__ int floor_div(int dividend, int divisor) {
  return __float2int_rd((dividend + 0.5F) * reciprocal(divisor));
}

// Where the inputs and outputs of one axis lie. Positions and distances are measured on the finer
// of the two grids, so one pitch is 1. Downsampling by 4 has an output_pitch of 4, for example:
//
//     inputs    x x x x x x x x x x x x x      input i is at i * input_pitch
//     outputs       o       o       o          output j is at offset + j * output_pitch
struct PolyphaseAxis {
  int input_pitch = 1;
  int output_pitch = 1;
  int offset = 0;
  int support = 0;  // the largest distance that has a weight

  constexpr int distance(int input, int output) const {
    return input * input_pitch - output * output_pitch - offset;
  }
  // The first input within the support of this output.
  __device__ __forceinline__ int first_input(int output) const {
    return -whole_inputs(distance(0, output) + support);
  }
  // How many chunks it takes to get from input `first` to the end of the support of `output`.
  __device__ __forceinline__ int chunks_between(int first, int output) const {
    return (whole_inputs(support - distance(first, output)) >> 4) + 1;
  }
  __device__ __forceinline__ int whole_inputs(int length) const {
    return input_pitch == 1 ? length : floor_div(length, input_pitch);
  }

  // The most slabs that so many output rows can need, and the rows that so many slabs suffice for.
  // Both allow for the extra row that a tile reads in order to start at an even one.
  constexpr int slabs_for(int rows) const {
    return (((rows - 1) * output_pitch + 2 * support) / input_pitch + 1) / kFragmentSide + 1;
  }
  constexpr int rows_for(int slabs) const {
    return ((slabs * kFragmentSide - 2) * input_pitch - 2 * support) / output_pitch + 1;
  }
};

// An axis with its weight for each distance from 0 to the support.
template <class T>
concept AxisFilter = std::derived_from<T, PolyphaseAxis> && requires(const T filter, int distance) {
  { filter.weight(distance) } -> std::same_as<float>;
};

// An fp16 has 11 significant bits, which is too few for 16-bit samples. Split precision keeps
// each weight and each intermediate value as the sum of two, at up to four MMAs for one.
enum class Precision : uint8_t { Float16, SplitFloat16 };

template <Precision kPrecision>
using Operand = SplitHalfFragment<kPrecision == Precision::SplitFloat16>;

// Where the filter's input comes from. One load gives a lane 4 * kChunksPerLoad adjacent inputs of
// rows y and y + 1, from column x on. Any x and y may be asked for, also beyond the borders.
template <class T>
concept TileSource = requires(const T source, typename T::Load load, int x, int y, int index) {
  { T::kChannels } -> std::convertible_to<int>;
  { T::kPrecision } -> std::convertible_to<Precision>;
  { T::kChunksPerLoad } -> std::convertible_to<int>;
  { T::kLoadsInFlight } -> std::convertible_to<int>;
  // An operand stands for the value operand * kScale - bias.
  { T::kScale } -> std::convertible_to<float>;
  { source.bias } -> std::convertible_to<float>;
  { source.load(x, y) } -> std::same_as<typename T::Load>;
  // This is apart from load(), so that no load has to wait for the result of the one before.
  source.replicate_borders(load, x, y);
  // Passes on the fp16 fragments whose sum is one chunk and one channel of the load.
  source.for_each_operand(load, index, index, static_cast<void (*)(HalfFragment)>(nullptr));
};

// The filter's epilogue. A warp tile is kWarpFragments fragments wide and one high, so a lane has
// 4 * kWarpFragments adjacent outputs of rows y and y + 1, from column x on. They come as
// sums[channel * kWarpFragments + fragment], and each is kInitialSum + value * kWeightScale.
template <class T>
concept TileSink = requires(T sink, Fragment* sums, int x, int y) {
  { T::kWarpFragments } -> std::convertible_to<int>;
  { T::kInitialSum } -> std::convertible_to<float>;
  sink.set_column(x);
  sink.store(sums, y);
};

// Weights are scaled by this, which keeps the smallest of them out of fp16's subnormals.
inline constexpr float kWeightScale = 0x1p12F;

enum class Direction : uint8_t { Horizontal, Vertical };

// A lane's share of a fragment of weights is for four adjacent inputs and two outputs. All eight
// follow from the distance between its first input and its first output, so the table has an entry
// for each such distance, and a last one of zeros for all that are out of range.
//
// A product transposes its second operand, and in the layout of fragment.cuh it thereby swaps the
// middle two of every four rows or columns. The weights undo that. Horizontally a lane's two
// outputs are two apart (see WarpSpan), and vertically its inputs are in the order 0, 2, 1, 3.
template <Precision kPrecision, int kMaxEntries, Direction kDirection>
class WeightTable {
 public:
  // The block's threads make an entry each. `rotation` shifts which threads those are.
  __device__ __forceinline__ void build(const AxisFilter auto& filter, int rotation) {
    constexpr int kThreads = kFilterWarps * kWarpSize;
    for (int i = (threadIdx.y * kWarpSize + threadIdx.x + rotation) % kThreads;
         i <= zero_entry(filter); i += kThreads) {
      Fragment weights;
      for_each_element([&](int r, int c) {
        const int input = kDirection == Direction::Vertical ? c / 2 + c % 2 * 2 : c;
        const int distance =
            abs(i - centre_entry(filter) + input * filter.input_pitch - r * output_gap(filter));
        weights.at(r, c) =
            filter.weight(distance) * (distance <= filter.support ? kWeightScale : 0);
      });
      entries_[i] = Operand<kPrecision>::of(weights);
    }
  }

  // The weights of a lane with this first input and this first output. A negative index wraps
  // round, so one comparison catches both ends.
  __device__ __forceinline__ Operand<kPrecision> at(const PolyphaseAxis& axis, int input,
                                                    int output) const {
    return entries_[min<unsigned>(axis.distance(input, output) + centre_entry(axis),
                                  zero_entry(axis))];
  }

 private:
  // The entry for a distance of 0. In entry 0, only the lane's last input is within the support.
  static constexpr int centre_entry(const PolyphaseAxis& axis) {
    return axis.support + 3 * axis.input_pitch;
  }
  // The distance between a lane's two outputs.
  static constexpr int output_gap(const PolyphaseAxis& axis) {
    return (kDirection == Direction::Vertical ? 1 : 2) * axis.output_pitch;
  }
  static constexpr int zero_entry(const PolyphaseAxis& axis) {
    return centre_entry(axis) + axis.support + output_gap(axis) + 1;
  }

  Operand<kPrecision> entries_[kMaxEntries];
};

// A block's shared memory. `kSlabFragments` is its room for slabs, in fp16 fragments.
template <Precision kPrecision, int kSlabFragments, int kMaxSupport, int kMaxPitch>
struct FilterStorage {
  static constexpr int kEntries = 2 * kMaxSupport + 3 * kMaxPitch + 4;

  WeightTable<kPrecision, kEntries, Direction::Horizontal> horizontal;
  WeightTable<kPrecision, kEntries, Direction::Vertical> vertical;
  Operand<kPrecision> slabs[kSlabFragments / Operand<kPrecision>::kParts][kWarpSize];
};

// Calls `add_chunk(accumulator)`. A tensor core aligns all terms to the largest and truncates them,
// which 16-bit samples would show over a long sum. So in split precision each chunk is summed from
// zero, and then added in ordinary floating point.
template <Precision kPrecision>
__device__ __forceinline__ void accumulate(Fragment& sum, const auto& add_chunk) {
  if constexpr (kPrecision == Precision::Float16) return add_chunk(sum);
  Fragment chunk = {};
  add_chunk(chunk);
  for_each_element([&](int r, int c) { sum.at(r, c) += chunk.at(r, c); });
}

// The input columns that a warp tile depends on, in whole loads.
//
// Since every lane looks up its own weights, the 16 inputs of a chunk needn't be adjacent, nor the
// 16 outputs of a fragment. Both are interleaved in fours, so that a lane loads one vector for
// several chunks and stores one for several fragments. With two chunks a load:
//
//     inputs   0-3  4-7  8-11  12-15  16-19  20-23  24-27  28-31
//     lane      0    0    1      1      2      2      3      3
//     chunk     0    1    0      1      0      1      0      1
template <int kChunksPerLoad, int kWarpFragments>
struct WarpSpan {
  static constexpr int kLoadWidth = kChunksPerLoad * kFragmentSide;

  int first_input;  // rounded down, so that every load is aligned
  int loads;
  int lane_output;  // the first of the two that the lane has weights for, in the first fragment

  __device__ __forceinline__ WarpSpan(const PolyphaseAxis& axis, int left)
      : first_input(axis.first_input(left) & -(4 * kChunksPerLoad)),
        loads(ceil_div(axis.chunks_between(first_input, left + kWarpFragments * kFragmentSide - 1),
                       kChunksPerLoad)),
        lane_output(left + lane_row() / 4 * 4 * kWarpFragments + lane_row() / 2 % 2) {}
};

// Phase 1 for one slab, of which the lane loads rows y and y + 1. It writes a fragment for each
// channel of each of the warp tile's fragments to `slab`.
template <int kChunksPerLoad, int kWarpFragments, TileSource Source>
__device__ __forceinline__ void filter_slab(const Source& source, const PolyphaseAxis& axis,
                                            const auto& table,
                                            const WarpSpan<kChunksPerLoad, kWarpFragments>& span,
                                            int y, auto* slab) {
  constexpr int kSums = Source::kChannels * kWarpFragments;
  Fragment sums[kSums] = {};
  const auto add_load = [&](typename Source::Load& load, int x) {
    source.replicate_borders(load, x, y);
    CUDAFX_UNROLL
    for (int i = 0; i < kChunksPerLoad * kSums; ++i) {
      const int chunk = i / kSums;
      const int n = i % kSums;
      const auto weights =
          table.at(axis, x + 4 * chunk, span.lane_output + 4 * (n % kWarpFragments));
      accumulate<Source::kPrecision>(sums[n], [&](Fragment& sum) {
        source.for_each_operand(load, chunk, n / kWarpFragments,
                                [&](HalfFragment inputs) { weights.mma_horizontal(sum, inputs); });
      });
    }
  };

  // The main loop issues up to kLoadsInFlight loads before it uses the first of them.
  int left = span.first_input + kChunksPerLoad * lane_column();
  int loads_left = span.loads;
#pragma unroll 1
  do {
    const auto for_each_load = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < Source::kLoadsInFlight; ++i) {
        if (i > 0 && i >= loads_left) break;
        work(i, left + i * span.kLoadWidth);
      }
    };
    typename Source::Load loads[Source::kLoadsInFlight];
    for_each_load([&](int i, int x) { loads[i] = source.load(x, y); });
    for_each_load([&](int i, int x) { add_load(loads[i], x); });
    left += Source::kLoadsInFlight * span.kLoadWidth;
  } while ((loads_left -= Source::kLoadsInFlight) > 0);

  // A slab holds plain values, without the scales of the source and of the weights.
  CUDAFX_UNROLL
  for (int n = 0; n < kSums; ++n) {
    for_each_element([&](int r, int c) {
      sums[n].at(r, c) = sums[n].at(r, c) * (Source::kScale / kWeightScale) - source.bias;
    });
    slab[n][threadIdx.x] = Operand<Source::kPrecision>::of(sums[n]).by_rows();
  }
}

// The prologue. It builds the tables while the previous kernel may still be running, each with its
// own half of the block, and then waits for that kernel.
__device__ __forceinline__ void build_tables(auto& storage, const AxisFilter auto& horizontal,
                                             const AxisFilter auto& vertical) {
  storage.horizontal.build(horizontal, 0);
  storage.vertical.build(vertical, kFilterWarps * kWarpSize / 2);
  __syncthreads();
  grid_dependency_sync();
}

// Makes one tile of the output, after build_tables(). The caller picks a tile that is at most 8
// warp tiles wide, and whose slabs fit the storage.
template <TileSource Source, TileSink Sink>
__device__ __forceinline__ void filter_tile(auto& storage, const Source& source, Sink sink,
                                            const PolyphaseAxis& horizontal,
                                            const PolyphaseAxis& vertical, const Rect& tile) {
  constexpr int kWarpFragments = Sink::kWarpFragments;
  constexpr int kSums = Source::kChannels * kWarpFragments;
  // The shuffle tells the compiler that the warp's index is uniform, and so is all that follows.
  const int warp = __shfl_sync(kFullMask, threadIdx.y, 0);
  const int log2_columns = 32 - __clz((tile.width - 1U) / (kWarpFragments * kFragmentSide));
  const int rank_in_column = warp >> log2_columns;
  const int warps_in_column = kFilterWarps >> log2_columns;
  const int column = warp - (rank_in_column << log2_columns);
  const int left = tile.x + column * kWarpFragments * kFragmentSide;

  // Phase 1. Slabs start at an even row, since the coarse grid is stored in pairs of rows.
  const int top = vertical.first_input(tile.y) & ~1;
  const int slabs = vertical.chunks_between(top, tile.bottom() - 1);
  auto* const column_slabs = storage.slabs + column * slabs * kSums;
  if (left < tile.right()) {
    const WarpSpan<Source::kChunksPerLoad, kWarpFragments> span(horizontal, left);
#pragma unroll 1
    for (int slab = rank_in_column; slab < slabs; slab += warps_in_column) {
      filter_slab(source, horizontal, storage.horizontal, span,
                  top + slab * kFragmentSide + lane_row(), column_slabs + slab * kSums);
    }
  }
  __syncthreads();
  if (left >= tile.right()) return;

  // Phase 2.
  const int x = left + kWarpFragments * lane_column();
  sink.set_column(x);
#pragma unroll 1
  for (int y = tile.y + rank_in_column * kFragmentSide; y < tile.bottom();
       y += warps_in_column * kFragmentSide) {
    Fragment sums[kSums];
    CUDAFX_UNROLL
    for (Fragment& sum : sums) sum = Fragment::of(Sink::kInitialSum);
    const auto add_slab = [&](int slab) {
      const auto weights =
          storage.vertical.at(vertical, top + slab * kFragmentSide + lane_column(), y + lane_row());
      CUDAFX_UNROLL
      for (int n = 0; n < kSums; ++n) {
        accumulate<Source::kPrecision>(sums[n], [&](Fragment& sum) {
          weights.template mma_vertical<false>(
              sum, column_slabs[slab * kSums + n][threadIdx.x].by_rows());
        });
      }
    };
    int slab = (vertical.first_input(y) - top) >> 4;
    const int end = min(vertical.chunks_between(top, y + kFragmentSide - 1), slabs);
    // The first slab is peeled off, so that its MMAs read kInitialSum without a copy for each sum.
    add_slab(slab);
#pragma unroll 1
    while (++slab < end) add_slab(slab);
    if (x < tile.right() && y + lane_row() < tile.bottom()) sink.store(sums, y + lane_row());
  }
}

}  // namespace cudafx::detail::blur
