// The coarse blur on the GPU. patch.h explains the method; these are its three passes:
//
//     pass         from              to                filter
//     Downsample   PlaneSource       CoarseGrid        cubic B-spline, `spacing` texels to a point
//     Smooth       that CoarseGrid   another           the rest of the Gaussian
//     Upsample     that CoarseGrid   PlaneSink         the same spline, back to texels
//
// For a fused patch Smooth has nothing to do, and Upsample goes from the first grid to the plane
// with the rest of the Gaussian as its filter.
//
// Each pass is one launch for all patches of a batch (patch.cu), and packed 4:2:2 adds one for its
// chroma. A block runs the filter of polyphase.cuh on one tile, which here means its whole output.
// A pass says what its output's extent is, how that is cut into tiles, and which filter, source and
// sink a tile gets.
//
// Limits. Downsample reads the plane and Upsample writes it, so together they move what a copy
// does. But the two can't overlap, so the blur takes longer than a copy. Smooth touches only 1 /
// spacing^2 as many values.
#pragma once

#include <bit>

#include "blur/coarse_io.cuh"

namespace cudafx::detail::blur {

// The two kinds of filter, and the passes' uses of them. A grid is indexed from its first stored
// point, which the offsets make up for.
struct GridFilter : PolyphaseAxis {
  float centre_tap = 0;  // of a Gaussian; 0 stands for the cubic B-spline
  float falloff = 0;

  // The spline is four grid points wide. At a spacing of 1 it is the identity instead.
  static constexpr int spline_support(int spacing) { return spacing > 1 ? 2 * spacing - 1 : 0; }

  static constexpr GridFilter downsampling(const CoarseAxis& axis) {
    return {{1, axis.spacing, axis.downsampled.first * axis.spacing, spline_support(axis.spacing)}};
  }
  static constexpr GridFilter smoothing(const CoarseAxis& axis) {
    return gaussian(axis, 1, axis.smoothed.first - axis.downsampled.first);
  }
  static constexpr GridFilter upsampling(const CoarseAxis& axis) {
    if (axis.is_fused) return gaussian(axis, axis.spacing, -axis.downsampled.first * axis.spacing);
    return {{axis.spacing, 1, -axis.smoothed.first * axis.spacing, spline_support(axis.spacing)}};
  }
  static constexpr GridFilter gaussian(const CoarseAxis& axis, int input_pitch, int offset) {
    return {{input_pitch, 1, offset, axis.radius}, axis.centre_tap, axis.falloff};
  }

  __device__ __forceinline__ float weight(int distance) const {
    if (centre_tap != 0) return centre_tap * expf(-falloff * (distance * distance));
    const float normaliser = support > 0 ? reciprocal(output_pitch) : 1 / cubic_bspline(0);
    return cubic_bspline(distance * reciprocal(input_pitch * output_pitch)) * normaliser;
  }
};

// The largest number of warp tiles up to `limit` that a tile can have across: 1, 2, 4 or 8.
inline int warp_columns_within(int limit) {
  return static_cast<int>(std::bit_floor<unsigned>(clamp(limit, 1, kFilterWarps)));
}

// Downsample and Upsample have 32 KB of slabs. A slab of one warp tile takes up to four fragments.
inline constexpr int kSlabFragments = 64;
inline constexpr int kMaxSplineSupport = GridFilter::spline_support(kMaxGridSpacing);

// Calls `work.operator()<bytes>()` with the size of the patch's texels. That is decided by the
// block and not by the host, so that the luma and the chroma of NV12 share a launch.
template <SampleKind kKind, class Work>
__device__ __forceinline__ void dispatch_texel_size(const Patch& patch, const Work& work) {
  if constexpr (kKind == SampleKind::Premultiplied) {
    work.template operator()<4>();
  } else {
    dispatch_texel_bytes(patch.in.texel_bytes, [&]<int kBytes>() {
      if constexpr (kKind == SampleKind::U8 || kBytes % 2 == 0) work.template operator()<kBytes>();
    });
  }
}

template <SampleKind kKind>
struct Downsample {
  static constexpr int kMinBlocks = tuning::kCoarseMinBlocks;

  static Rect extent(const Patch& patch) { return Rect::of(padded_grid_size(patch, kDownsampled)); }

  // A tile has as many rows as 8 slabs suffice for, so that even in a single column every warp has
  // a slab to filter.
  static Size tile_size(const Patch& patch) {
    const int bytes = patch.in.texel_bytes;
    const int by_bytes = tuning::kDownsampleTileBytes / (kFragmentSide * patch.x.spacing * bytes);
    // A small patch gets narrower tiles, so that it still has enough blocks.
    const int by_count =
        patch.x.downsampled.count / (tuning::kDownsampleTilesAcross * kFragmentSide);
    const int by_storage = kSlabFragments / kFilterWarps / (bytes > 2 ? 4 : 2);
    return {warp_columns_within(std::min({by_bytes, by_count, by_storage})) * kFragmentSide,
            GridFilter::downsampling(patch.y).rows_for(kFilterWarps) & ~1};
  }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    __shared__
        FilterStorage<kPrecisionOf<kKind>, kSlabFragments, kMaxSplineSupport, kMaxGridSpacing>
            storage;
    const GridFilter horizontal = GridFilter::downsampling(patch.x);
    const GridFilter vertical = GridFilter::downsampling(patch.y);
    build_tables(storage, horizontal, vertical);
    dispatch_texel_size<kKind>(patch, [&]<int kBytes>() {
      const CoarseGrid<kChannelsOf<kKind, kBytes>, kPrecisionOf<kKind>> grid(patch, kDownsampled);
      const Plane in = patch.in;
      dispatch_bool(suits_loaders(in), [&]<bool kIsAligned>() {
        using Source =
            PlaneSource<kKind, kBytes, kIsAligned ? Alignment::Vectors : Alignment::None>;
        filter_tile(storage, Source(in, patch.coding), grid, horizontal, vertical, tile);
      });
    });
  }
};

// A block smooths only one channel, since a long filter needs all the storage for one. In the
// pass's extent, the channels lie one below the other.
template <Precision kPrecision>
struct Smooth {
  static constexpr int kMinBlocks = tuning::kCoarseMinBlocks;
  static constexpr bool kIsSplit = kPrecision == Precision::SplitFloat16;
  static constexpr int kTileRows = tuning::kSmoothTileRows;
  static constexpr int kFragments = 48;
  static constexpr int kMaxSlabs = kFragments / Operand<kPrecision>::kParts;
  static_assert(kMaxSlabs >= PolyphaseAxis{.support = kMaxRadius}.slabs_for(kTileRows));

  static constexpr int rows_per_channel(const Patch& patch) {
    return round_up(patch.y.smoothed.count, kTileRows);
  }
  static Rect extent(const Patch& patch) {
    return {0, 0, padded_grid_size(patch, kSmoothed).width,
            patch.channels * rows_per_channel(patch)};
  }
  static Size tile_size(const Patch& patch) {
    const int by_count = patch.x.smoothed.count / tuning::kSmoothPointsPerColumn;
    const int by_storage = kMaxSlabs / GridFilter::smoothing(patch.y).slabs_for(kTileRows);
    return {warp_columns_within(min(by_count, by_storage)) * kFragmentSide, kTileRows};
  }

  __device__ __forceinline__ void run(const Patch& patch, Rect tile) const {
    __shared__ FilterStorage<kPrecision, kFragments, kMaxRadius, 1> storage;
    const GridFilter horizontal = GridFilter::smoothing(patch.x);
    const GridFilter vertical = GridFilter::smoothing(patch.y);
    build_tables(storage, horizontal, vertical);
    const int channel = floor_div(tile.y, rows_per_channel(patch));
    tile.y -= channel * rows_per_channel(patch);
    tile = tile.intersection(Rect::of(padded_grid_size(patch, kSmoothed)));
    using Channel =
        CoarseGrid<1, kPrecision,
                   kIsSplit ? tuning::kSplitSmoothLoadsInFlight : tuning::kSmoothLoadsInFlight>;
    filter_tile(storage, Channel(patch, kDownsampled, channel), Channel(patch, kSmoothed, channel),
                horizontal, vertical, tile);
  }
};

template <SampleKind kKind>
struct Upsample {
  static constexpr int kMinBlocks = tuning::kCoarseMinBlocks;

  // Aliased planes share their words, and would race in one launch. So their chroma has a second.
  bool is_for_aliased_chroma;

  // The extent starts at a multiple of 16 texels, so that the lanes' stores are aligned.
  Rect extent(const Patch& patch) const {
    if (patch.is_aliased_chroma() != is_for_aliased_chroma) return {};
    const Rect& area = patch.area;
    return Rect::between(area.x & -kFragmentSide, area.y, area.right(), area.bottom());
  }

  static Size tile_size(const Patch& patch) {
    // Taller tiles spread the cost of the weight tables, and a small patch keeps enough blocks.
    const int stretch = patch.y.spacing <= tuning::kFineGridSpacing ? 2 : 1;
    const int height = patch.area.height;
    const int fragments =
        patch.y.is_fused ? min(height / tuning::kFusedRowsPerFragment, tuning::kFusedMaxFragments)
                         : min(stretch * height / tuning::kUpsampleRowsPerFragment,
                               stretch * tuning::kUpsampleMaxFragments);
    const int rows = kFragmentSide * max(fragments, 1);
    const int by_storage = kSlabFragments / 4 / GridFilter::upsampling(patch.y).slabs_for(rows);
    return {warp_columns_within(by_storage) * (4 / patch.in.texel_bytes) * kFragmentSide, rows};
  }

  __device__ __forceinline__ void run(const Patch& patch, const Rect& tile) const {
    constexpr int kMaxSupport = kKind == SampleKind::U16 ? kMaxSplineSupport : kMaxRadius;
    __shared__ FilterStorage<kPrecisionOf<kKind>, kSlabFragments, kMaxSupport, kMaxGridSpacing>
        storage;
    const GridFilter horizontal = GridFilter::upsampling(patch.x);
    const GridFilter vertical = GridFilter::upsampling(patch.y);
    build_tables(storage, horizontal, vertical);
    dispatch_texel_size<kKind>(patch, [&]<int kBytes>() {
      using Grid = CoarseGrid<kChannelsOf<kKind, kBytes>, kPrecisionOf<kKind>>;
      filter_tile(storage, Grid(patch, patch.x.is_fused ? kDownsampled : kSmoothed),
                  PlaneSink<kKind, kBytes>(patch), horizontal, vertical, tile);
    });
  }
};

}  // namespace cudafx::detail::blur
