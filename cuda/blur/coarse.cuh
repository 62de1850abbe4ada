// The three passes of a blur on a coarse grid, each a comb from a source to a sink.
//
//     picture --Reduce--> cells --Smooth--> cells --Enlarge--> picture
#pragma once

#include <bit>

#include "blur/cells.cuh"

namespace cudafx {

struct Spline : Comb {
  static constexpr int reach_at(int step) { return step > 1 ? 2 * step - 1 : 0; }

  static constexpr Spline reducing(const CoarseAxis& axis) {
    return {{1, axis.step, axis.reduced.first * axis.step, reach_at(axis.step)}};
  }
  static constexpr Spline enlarging(const CoarseAxis& axis) {
    return {{axis.step, 1, -axis.smoothed.first * axis.step, reach_at(axis.step)}};
  }

  __device__ __forceinline__ float weight(int distance) const {
    const float share = reach > 0 ? reciprocal(output_pitch) : 1 / spline_at(0);
    return spline_at(distance * reciprocal(source_pitch * output_pitch)) * share;
  }
};

struct Bell : Comb {
  float centre;
  float falloff;

  static constexpr Bell of(const CoarseAxis& axis) {
    return {
        {1, 1, axis.smoothed.first - axis.reduced.first, axis.radius}, axis.centre, axis.falloff};
  }

  __device__ __forceinline__ float weight(int distance) const {
    return centre * expf(-falloff * (distance * distance));
  }
};

// As many gangs as a tile can have across, up to `most`.
inline int columns_within(int most) {
  return static_cast<int>(std::bit_floor<unsigned>(clamp(most, 1, kCombWarps)));
}

inline constexpr int kSplineFragments = 64;

template <SampleKind kKind>
using SplineSpace =
    CombSpace<kIsDeep<kKind>, kSplineFragments, Spline::reach_at(kMaxStep), kMaxStep>;

// Calls `work.operator()<bytes>()` with the size of the patch's texels.
template <SampleKind kKind, class Work>
__device__ __forceinline__ void with_texels_of(const Patch& patch, const Work& work) {
  if constexpr (kKind == SampleKind::Weighted) {
    work.template operator()<4>();
  } else {
    dispatch_texel_bytes(patch.in.texel_bytes, [&]<int kBytes>() {
      if constexpr (kKind == SampleKind::Bytes || kBytes % 2 == 0)
        work.template operator()<kBytes>();
    });
  }
}

template <SampleKind kKind>
struct Reduce {
  static constexpr int kResidentBlocks = 3;

  static Rect extent(const Patch& patch) { return Rect::of(padded_cells(patch, 0)); }

  // A slab for every warp. Wider tiles save setting up, but a patch should have several across.
  static Size tile(const Patch& patch) {
    const int bytes = patch.in.texel_bytes;
    const int by_length = 512 / (kFragmentSide * patch.x.step * bytes);
    const int by_count = patch.x.reduced.count / (7 * kFragmentSide);
    const int columns = columns_within(min(min(by_length, by_count), bytes > 2 ? 2 : 4));
    return {columns * kFragmentSide, Spline::reducing(patch.y).rows_for(kCombWarps) & ~1};
  }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    __shared__ SplineSpace<kKind> space;
    const Spline across = Spline::reducing(patch.x);
    const Spline down = Spline::reducing(patch.y);
    prepare_combs(space, across, down);
    with_texels_of<kKind>(patch, [&]<int kBytes>() {
      const CellGrid<kChannelsIn<kKind, kBytes>, kIsDeep<kKind>> cells(patch, 0);
      const Plane in = patch.in;
      dispatch_bool(suits_loaders(in), [&]<bool kAligned>() {
        filter_tile(space, TexelSource<kKind, kBytes, kAligned>(in, patch.samples), cells, across,
                    down, tile);
      });
    });
  }
};

// A channel at a time. In the extent they lie one below the other.
template <bool kPrecise>
struct Smooth {
  static constexpr int kResidentBlocks = 3;
  static constexpr int kRows = 64;
  static constexpr int kSlabs = kPrecise ? 24 : 48;
  static_assert(kSlabs >= Comb{.reach = kMaxRadius}.slabs_for(kRows));

  static constexpr int rows_per_channel(const Patch& patch) {
    return round_up(patch.y.smoothed.count, kRows);
  }
  static Rect extent(const Patch& patch) {
    return {0, 0, padded_cells(patch, 1).width, patch.channels * rows_per_channel(patch)};
  }
  // A small grid is cut finer, so that no warp has a long way to go alone.
  static Size tile(const Patch& patch) {
    const int columns = patch.x.smoothed.count / 256;
    const int slabs = Bell::of(patch.y).slabs_for(kRows);
    return {columns_within(min(columns, kSlabs / slabs)) * kFragmentSide, kRows};
  }

  __device__ __forceinline__ void run(const Patch& patch, Rect tile) const {
    __shared__ CombSpace<kPrecise, kSlabs * SplitHalfFragment<kPrecise>::kParts, kMaxRadius, 1>
        space;
    const Bell across = Bell::of(patch.x);
    const Bell down = Bell::of(patch.y);
    prepare_combs(space, across, down);
    const int channel = quotient(tile.y, rows_per_channel(patch));
    tile.y -= channel * rows_per_channel(patch);
    tile = tile.intersection(Rect::of(padded_cells(patch, 1)));
    using Cells = CellGrid<1, kPrecise, kPrecise ? 3 : 9>;
    filter_tile(space, Cells(patch, 0, channel), Cells(patch, 1, channel), across, down, tile);
  }
};

template <SampleKind kKind>
struct Enlarge {
  static constexpr int kResidentBlocks = 3;
  const Rect* rects;
  bool upper_layer;

  // Starts where the lanes' stores are aligned.
  Rect extent(const Patch& patch) const {
    if (patch.is_upper_layer() != upper_layer) return {};
    const Rect& area = patch.area;
    return Rect::between(area.x & -kFragmentSide, area.y, area.right(), area.bottom());
  }

  // Tall tiles save setting up, the more so on a fine grid; low ones give a small patch enough
  // warps.
  static Size tile(const Patch& patch) {
    const int tall = patch.y.step <= 4 ? 2 : 1;
    const int rows = clamp(tall * patch.area.height / 512, 1, 4 * tall) * kFragmentSide;
    const int columns =
        columns_within(kSplineFragments / 4 / Spline::enlarging(patch.y).slabs_for(rows));
    return {columns * (4 / patch.in.texel_bytes) * kFragmentSide, rows};
  }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    __shared__ SplineSpace<kKind> space;
    const Spline across = Spline::enlarging(patch.x);
    const Spline down = Spline::enlarging(patch.y);
    prepare_combs(space, across, down);
    with_texels_of<kKind>(patch, [&]<int kBytes>() {
      filter_tile(space, CellGrid<kChannelsIn<kKind, kBytes>, kIsDeep<kKind>>(patch, 1),
                  TexelSink<kKind, kBytes>(patch, rects), across, down, tile);
    });
  }
};

}  // namespace cudafx
