// The numbers that only affect how fast a blur is, or which of two methods within its tolerance it
// takes. Those for the GPU were tuned on Hopper (H100 and H200), and those for the CPU on AMD EPYC.
// Where an entry gives no figure, none is on record, and the entry says what the number trades.
#pragma once

#include <cstddef>

namespace cudafx::detail::blur::tuning {

// ---- The direct blur on the GPU (strips.cuh) ----

// A Gaussian of radius 17 to 32 runs directly only if its coarse grid would have a smaller spacing
// than this. On an H200, 3840x2160 RGBA takes 29 us up to radius 8, 40 us up to radius 16, and
// 45 us on a grid with a spacing of 3.
inline constexpr int kMinGridSpacing = 3;

// The blocks per multiprocessor in __launch_bounds__. A longer filter keeps more rows in registers.
constexpr int strip_min_blocks(int chunks) {
  return chunks == 2 ? 3 : 2;
}

// The depth of the cp.async pipeline. The longest filter has the widest tiles and the most weights,
// and gives up a stage to stay within 48 KB of shared memory.
constexpr int strip_stages(int chunks) {
  return chunks <= 3 ? 3 : 2;
}

// ---- The coarse blur on the GPU (coarse.cuh) ----

// The blocks per multiprocessor in __launch_bounds__: as many as fit before registers spill.
inline constexpr int kCoarseMinBlocks = 3;
inline constexpr int kPointwiseMinBlocks = 4;

// How many loads a lane issues before it uses the first. More hide more latency, and take more
// registers.
inline constexpr int kNarrowTexelLoadsInFlight = 5;  // 8-bit texels of one or two bytes
inline constexpr int kWideTexelLoadsInFlight = 3;
inline constexpr int kSmoothLoadsInFlight = 9;
inline constexpr int kSplitSmoothLoadsInFlight = 3;
inline constexpr int kUpsampleLoadsInFlight = 2;

// A wider tile spreads the cost of building the weight tables, and a narrower one gives a small
// patch more blocks. A downsampling tile reads at most so many bytes of a row, and is kept narrow
// enough for a patch to have so many tiles across. On an H200, 1024 bytes are up to 2 us faster
// than 512 for 3840x2160 RGBA.
inline constexpr int kDownsampleTileBytes = 1024;
inline constexpr int kDownsampleTilesAcross = 7;

// A smoothing tile has this height, and a column of warps for every so many points of the grid's
// width.
inline constexpr int kSmoothTileRows = 64;
inline constexpr int kSmoothPointsPerColumn = 256;

// An upsampling tile is 16 rows high for every so many rows of the patch, up to a limit. On a fine
// grid, which has more rows to filter horizontally, it is twice as high.
inline constexpr int kUpsampleRowsPerFragment = 512;
inline constexpr int kUpsampleMaxFragments = 4;
inline constexpr int kFineGridSpacing = 4;

// A downsampling block reads 128 rows, and a longer spline would make neighbouring blocks read more
// of them twice. So the vertical spacing exceeds this only where the radius on the grid needs it.
inline constexpr int kPreferredVerticalSpacing = 8;
// Up to this radius on the grid, smoothing takes two slabs for each warp rather than three. That is
// worth a larger spacing for planes of single bytes, which are cheap to read.
inline constexpr int kTwoSlabRadius = 95;

// In a pointwise step, a thread takes a row for every so many points of the patch, up to a limit.
// That spreads the cost of finding the block's patch, and leaves a small patch all its blocks.
inline constexpr int kPointwisePointsPerRow = 1 << 18;
inline constexpr int kPointwiseMaxRows = 8;

// Below this sigma, smoothing is fused into upsampling. On an H200, that takes 3840x2160 RGBA from
// 48-51 us to 39-45. From here on the vertical spacing would exceed kPreferredVerticalSpacing, and
// NV12 gains nothing.
inline constexpr double kMaxFusedSigma = 13.5;
// A fused tile has a longer halo to filter, and so is higher. At sigma 6, that frame takes 44.6 us
// with tiles of 6 fragments, 41.4 with 8 and 38.8 with 12. More than 14 could overflow the slabs.
inline constexpr int kFusedRowsPerFragment = 176;
inline constexpr int kFusedMaxFragments = 12;

// ---- The CPU ----

// Beyond this radius the coarse grid is faster than the direct blur. It can't be raised without
// another look at the rounding of `Fixed`.
inline constexpr int kCpuMaxDirectRadius = 16;
// The width of a strip of the direct blur, whose rows under the vertical filter stay in the cache.
inline constexpr int kCpuStripBytes = 1536;
// How many rows ahead the direct blur prefetches its input and its output.
inline constexpr int kCpuInputPrefetchRows = 4;
inline constexpr int kCpuOutputPrefetchRows = 2;

}  // namespace cudafx::detail::blur::tuning
