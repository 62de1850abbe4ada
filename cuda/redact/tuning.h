// The numbers that only affect how fast a redaction is. No measurement of any one of them is on
// record, so each entry says what the number trades.
#pragma once

#include <cstddef>

namespace cudafx::detail::redact::tuning {

// How many pixels wider and higher a patch counts as than it is, when clustering weighs one patch
// against two. A blur reads about four sigmas to each side, and every patch takes some setting up.
constexpr int patch_halo(double sigma) {
  return static_cast<int>(8 * sigma) + 16;
}

// The most clusters of about one sigma. Every region is tried against each of them, and more could
// hardly save any area.
inline constexpr size_t kMaxClusters = 128;

// The threads that rasterise one row on the GPU. More share out a crowd's shapes faster, and fewer
// let more rows be resident at once.
inline constexpr int kRasterThreads = 256;

}  // namespace cudafx::detail::redact::tuning
