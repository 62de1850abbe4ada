// Tiles that read only one chunk, as when enlarging or merely converting. Such a tile
// is little work beside finding its place and waiting for memory. So a warp takes a gang of them,
// side by side, keeps their place along the rows, and fetches each gang while it stores the one
// before. Only gangs of several may be turned, which keeps the others lean.
#pragma once

#include "resample/tile.cuh"

namespace cudafx {

template <int kTiles, bool kPrecise>
class ShortTiles {
 public:
  static constexpr int kGang = kTiles;

  explicit __device__ ShortTiles(const Work& work) : work_(work) {}

  // The first move is to the gang before the strip. Filtering then only fetches.
  __device__ __forceinline__ void move_to(int x, int y, bool only_fetches = false) {
    x_ = x;
    y_ = y;
    only_fetches_ = only_fetches;
    calls_ = 0;
  }

  __device__ __forceinline__ bool is_sliced() const { return false; }

  template <class Loader>
  __device__ __forceinline__ void filter(const Loader& loader, int index, float centre,
                                         Fragment (*sums)[kGang]) {
    if constexpr (Loader::kPremultiplies) {
      Tiles<false> general(work_);
      general.move_to(x_, y_);
      general.filter(loader, index, centre, sums);
    } else {
      Ahead& ahead = ahead_[calls_++];
      dispatch_bool(kGang > 1 && work_.desc.transposes, [&]<bool kTurns>() {
        if (!only_fetches_) multiply<kTurns>(loader, ahead, centre, sums);
        fetch<kTurns>(loader, ahead, index);
      });
    }
  }

 private:
  using Chunk = SplitHalfFragment<kPrecise>;

  // Of a tile's column in the output, or of the gang's row.
  struct Side {
    int source;
    Chunk weights;
  };
  struct Ahead {
    Side columns[kGang];
    Side row;  // the next gang's weights, and the source of the one after
    Words<4> texels[kGang][2];

    template <class Loader>
    __device__ __forceinline__ auto& fetched(int tile, int lower) {
      return reinterpret_cast<typename Loader::Fetched&>(texels[tile][lower]);
    }
  };

  template <bool kTurns, class Loader>
  __device__ __forceinline__ void fetch(const Loader& loader, Ahead& ahead, int index) const {
    const Band& columns = kTurns ? work_.down[index] : work_.across[index];
    const Band& rows = kTurns ? work_.across[index] : work_.down[index];
    const auto row_after = [&](int steps) { return min(y_ + steps, work_.gangs.height - 1); };
    if (only_fetches_) {
      CUDAFX_UNROLL
      for (int i = 0; i < kGang; ++i) {
        ahead.columns[i] = {
            columns.first_sources[x_ * kGang + i] + (kTurns ? lane_row() : lane_column()),
            columns.chunk<Chunk>(x_ * kGang + i, 0)};
      }
      ahead.row.source = rows.first_sources[row_after(1)];
    }
    const int along = ahead.row.source + (kTurns ? lane_column() : lane_row());
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kGang; ++i) {
      const int kept = ahead.columns[i / 2].source;
      ahead.template fetched<Loader>(i / 2, i % 2) = loader.fetch(
          kTurns ? along : kept, min((kTurns ? kept : along) + i % 2, loader.plane.height - 1));
    }
    ahead.row = {rows.first_sources[row_after(2)], rows.chunk<Chunk>(row_after(1), 0)};
  }

  template <bool kTurns, class Loader>
  static __device__ __forceinline__ void multiply(const Loader& loader, Ahead& ahead, float centre,
                                                  Fragment (*sums)[kGang]) {
    Fragment mid[Loader::kChannels][kGang];
    const auto for_each_sum = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < Loader::kChannels * kGang; ++i) work(i / kGang, i % kGang);
    };
    for_each_sum([&](int c, int i) { mid[c][i] = less_centre(centre); });
    for_each_depth(loader, [&](const auto& bits) {
      for_each_sum([&](int c, int i) {
        const auto& upper = ahead.template fetched<Loader>(i, 0);
        const auto& lower = ahead.template fetched<Loader>(i, 1);
        if (c == 0) loader.inspect(upper, lower, ahead.columns[i].source);
        const Side& across = kTurns ? ahead.row : ahead.columns[i];
        across.weights.mma_horizontal(mid[c][i], fragment_of(bits, upper, lower, c));
      });
    });
    for_each_sum([&](int c, int i) {
      const Side& down = kTurns ? ahead.columns[i] : ahead.row;
      down.weights.template mma_vertical<kTurns>(sums[c][i], Chunk::of(mid[c][i]));
    });
  }

  const Work& work_;
  int x_ = 0;
  int y_ = 0;
  bool only_fetches_ = false;
  int calls_ = 0;  // known when compiling, so that all of this stays in registers
  Ahead ahead_[kSlots];
};

}  // namespace cudafx
