// The launch geometry of the area average's kernels. It affects only speed.
//
// It was tuned on Hopper. The "Shrink" rows of docs/performance.md show what the numbers reach
// together on an H100, and no figure is on record for any single one.
#pragma once

#include "core/geometry.h"

namespace cudafx::detail::area {

// In halve.cu a thread makes this many words of output. Two make its loads 16 bytes wide.
inline constexpr int kHalvingWordsPerThread = 2;
inline constexpr Size kHalvingBlock{64, 4};

// The block size of small_ratio.cu and of downsample.cu.
inline constexpr int kBlockThreads = 128;
// Their threads load this many source rows before they use any, which trades registers for hidden
// latency.
inline constexpr int kRowsInFlight = 4;

// The widest window of small_ratio.cu, in words. Its weights live in registers.
inline constexpr int kMaxWindowWords = 6;
// The threads that it launches for each multiprocessor. Every thread pays to set up its window, so
// these are as few as give full occupancy: one wave at the 64 registers that windows of up to four
// words need. Precision::Wide needs more registers, and runs in two smaller waves.
inline constexpr int kNarrowThreadsPerMultiprocessor = 1024;
inline constexpr int kWideThreadsPerMultiprocessor = 2 * (1024 - kBlockThreads);

}  // namespace cudafx::detail::area
