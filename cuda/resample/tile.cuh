// The filter itself: two banded matrix products on the tensor cores.
//
// A warp makes tiles of 16x16 values, and needs neither shared memory nor a barrier.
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
  static constexpr int kSumsPerGang = 2 * kSlots;  // deep and weighted samples take two

  int slices = 1;
  bool adds_up = false;
  Fragment* sums = nullptr;  // by gang, sum, slice and lane
};

// A pass, for the kernel.
struct Work {
  Recipe recipe;
  Band across[kMostFilters];
  Band down[kMostFilters];
  Tiling columns;
  Tiling rows;
  Size gangs;     // of tiles, along the input's rows and columns
  int strip = 1;  // gangs that a warp makes, one below the other
  Slicing slicing;
};

// One warp's `kTiles`, which lie side by side in the input.
template <int kTiles, bool kPrecise>
class Tiles {
 public:
  __device__ Tiles(const Work& work, int x) : work_(work), x_(x) {}

  __device__ __forceinline__ void move_to(int y) { y_ = y; }

  __device__ __forceinline__ bool is_sliced() const { return work_.slicing.slices > 1; }

  // Filters each of the loader's channels into `sums`, which hold zeros.
  template <class Loader>
  __device__ __forceinline__ void filter(const Loader& loader, int index, float centre,
                                         Fragment (*sums)[kTiles]) {
    const Slicing& slicing = work_.slicing;
    if (!slicing.adds_up) add_chunks(loader, work_.across[index], work_.down[index], centre, sums);
    if (!is_sliced()) return;
    constexpr int kSums = Loader::kChannels * kTiles;
    const auto part = [&, first = (y_ * work_.gangs.width + x_) * Slicing::kSumsPerGang +
                                  sums_made_](int i, int slice) -> Fragment& {
      return slicing.sums[((first + i) * slicing.slices + slice) * kWarpSize + threadIdx.x];
    };
    sums_made_ += kSums;
    if (!slicing.adds_up) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) part(i, blockIdx.z) = sums[i / kTiles][i % kTiles];
      return;
    }
#pragma unroll(8 / kSums)
    for (int slice = 0; slice < slicing.slices; ++slice) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSums; ++i) {
        Fragment more = part(i, slice);
        for_each_element(
            [&](int r, int c) { sums[i / kTiles][i % kTiles].at(r, c) += more.at(r, c); });
      }
    }
  }

 private:
  static constexpr int kParts = kPrecise ? 2 : 1;

  // Where a lane reads along the rows.
  struct Columns {
    int chunks;
    int first[kTiles];
    const HalfFragment* weights[kTiles];
  };

  template <class Loader>
  __device__ __forceinline__ void add_chunks(const Loader& loader, const Band& across,
                                             const Band& down, float centre,
                                             Fragment (*sums)[kTiles]) const {
    Columns columns;
    CUDAFX_UNROLL
    for (int tile = 0; tile < kTiles; ++tile) {
      const Group group = across.groups[x_ * kTiles + tile];
      columns.chunks = group.chunks;
      columns.first[tile] = group.first_source + lane_column();
      columns.weights[tile] = across.lane_weights(x_ * kTiles + tile);
    }
    const Group rows = down.groups[y_];
    const int last_row = loader.plane.height - 1;

#pragma unroll 1
    for (int chunk = blockIdx.z; chunk < rows.chunks; chunk += gridDim.z) {
      const int y = rows.first_source + chunk * kFragmentSide + lane_row();
      HalfFragment weights[kParts];
      CUDAFX_UNROLL
      for (int part = 0; part < kParts; ++part)
        weights[part] = down.lane_weights(y_)[(chunk * kParts + part) * kWarpSize];
      Fragment mid[Loader::kChannels][kTiles];
      CUDAFX_UNROLL
      for (int i = 0; i < Loader::kChannels * kTiles; ++i)
        mid[i / kTiles][i % kTiles] = less_centre(centre);
      // The first chunks stand apart from the loop, where their sums need no copy of the centre.
      constexpr int kInFlight = kTiles > 1 || Loader::kWeighs ? 1 : 3;  // as registers allow
      const int2 both_rows{lesser(y, last_row), lesser(y + 1, last_row)};
      add_across<kInFlight>(loader, columns, 0, both_rows, mid);
#pragma unroll 1
      for (int first = kInFlight; first < columns.chunks; first += kInFlight)
        add_across<kInFlight>(loader, columns, first, both_rows, mid);
      if (loader.has_failed()) return;
      if (work_.recipe.transposes) {
        add_down<Loader, true>(weights, mid, sums);
      } else {
        add_down<Loader, false>(weights, mid, sums);
      }
    }
  }

  // Up to `kChunksInFlight` chunks from `first` on, all fetched before any is used.
  template <int kChunksInFlight, class Loader>
  static __device__ __forceinline__ void add_across(const Loader& loader, const Columns& columns,
                                                    int first, int2 rows, Fragment (*mid)[kTiles]) {
    typename Loader::Fetched upper[kChunksInFlight][kTiles];
    typename Loader::Fetched lower[kChunksInFlight][kTiles];
    const auto for_each_chunk = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < kChunksInFlight; ++i) {
        if (i > 0 && first + i >= columns.chunks) break;
        CUDAFX_UNROLL
        for (int tile = 0; tile < kTiles; ++tile) work(i, tile);
      }
    };
    for_each_chunk([&](int i, int tile) {
      const int x = columns.first[tile] + (first + i) * kFragmentSide;
      upper[i][tile] = loader.fetch(x, rows.x);
      lower[i][tile] = loader.fetch(x, rows.y);
    });
    for_each_chunk([&](int i, int tile) {
      loader.inspect(upper[i][tile], lower[i][tile],
                     columns.first[tile] + (first + i) * kFragmentSide);
      CUDAFX_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const HalfFragment weights =
            columns.weights[tile][((first + i) * kParts + part) * kWarpSize];
        CUDAFX_UNROLL
        for (int c = 0; c < Loader::kChannels; ++c)
          add_product(mid[c][tile], weights,
                      fragment_of(loader, upper[i][tile], lower[i][tile], c));
      }
    });
  }

  template <class Loader, bool kTransposes>
  static __device__ __forceinline__ void add_down(const HalfFragment (&weights)[kParts],
                                                  Fragment (*mid)[kTiles],
                                                  Fragment (*sums)[kTiles]) {
    CUDAFX_UNROLL
    for (int i = 0; i < Loader::kChannels * kTiles; ++i) {
      Fragment& exact = mid[i / kTiles][i % kTiles];
      if (Loader::kWeighs)
        for_each_element([&](int r, int c) { exact.at(r, c) *= 1 / kWeightScale; });
      const auto add = [&](HalfFragment by, HalfFragment values) {
        add_product(sums[i / kTiles][i % kTiles], kTransposes ? values : by,
                    kTransposes ? by : values);
      };
      const HalfFragment values = rounded(exact);
      add(weights[0], values);
      if constexpr (kPrecise) {
        add(weights[1], values);
        add(weights[0], remainder(exact, values));
      }
    }
  }

  const Work& work_;
  int x_;
  int y_ = 0;
  int sums_made_ = 0;
};

// The same for tiles that read only one chunk, as when enlarging or merely converting. Such a tile
// is little work beside finding its place and waiting for memory. So a warp keeps its place along
// the rows, and fetches each tile while it stores the one before.
class ShortTiles {
 public:
  __device__ ShortTiles(const Work& work, int x) : work_(work), x_(x) {}

  // The first move is to the tile before the strip. Filtering then only fetches.
  __device__ __forceinline__ void move_to(int y, bool only_fetches = false) {
    y_ = y;
    only_fetches_ = only_fetches;
    calls_ = 0;
  }

  __device__ __forceinline__ bool is_sliced() const { return false; }

  template <class Loader>
  __device__ __forceinline__ void filter(const Loader& loader, int index, float centre,
                                         Fragment (*sums)[1]) {
    if constexpr (Loader::kWeighs) {
      Tiles<1, false> general(work_, x_);
      general.move_to(y_);
      general.filter(loader, index, centre, sums);
    } else {
      Ahead& ahead = ahead_[calls_++];
      auto& upper = reinterpret_cast<typename Loader::Fetched&>(ahead.upper);
      auto& lower = reinterpret_cast<typename Loader::Fetched&>(ahead.lower);
      const Band& down = work_.down[index];
      const auto group_after = [&](int steps) {
        return lesser(y_ + steps, work_.gangs.height - 1);
      };
      if (only_fetches_) {
        ahead.x = work_.across[index].groups[x_].first_source + lane_column();
        ahead.across = *work_.across[index].lane_weights(x_);
        ahead.next_row = down.groups[group_after(1)].first_source;
      } else {
        loader.inspect(upper, lower, ahead.x);
        CUDAFX_UNROLL
        for (int c = 0; c < Loader::kChannels; ++c) {
          Fragment mid = less_centre(centre);
          add_product(mid, ahead.across, fragment_of(loader, upper, lower, c));
          add_product(sums[c][0], ahead.down, rounded(mid));
        }
      }
      const int y = ahead.next_row + lane_row();
      upper = loader.fetch(ahead.x, lesser(y, loader.plane.height - 1));
      lower = loader.fetch(ahead.x, lesser(y + 1, loader.plane.height - 1));
      ahead.down = *down.lane_weights(group_after(1));
      ahead.next_row = down.groups[group_after(2)].first_source;
    }
  }

 private:
  struct Ahead {
    int x;
    int next_row;
    HalfFragment across;
    HalfFragment down;
    Words<4> upper;
    Words<4> lower;
  };

  const Work& work_;
  int x_;
  int y_ = 0;
  bool only_fetches_ = false;
  int calls_ = 0;  // known when compiling, so that all of this stays in registers
  Ahead ahead_[3];
};

}  // namespace cudafx
