// Shrinking by any ratio in vectors, a lane a sample, whatever the format.
#pragma once

#include <vector>

#include "resample/area/area.h"

namespace cudafx {

// The footprints across of each sample in an output row, and one thread's working rows. All are
// padded to whole vectors.
struct RatioRows {
  RatioRows(const Cpu& cpu, const Shrinking& job);

  // Row `y` of the output. Returns false, having done nothing, if its sums need over 32 bits, or
  // for a mask in a plane of its own.
  bool try_row(const Shrinking& job, int y);

  const Cpu& cpu;
  int samples = 0;  // with the padding
  int taps = 0;
  std::vector<int32_t> sources;  // [tap][sample]: an index into the columns
  std::vector<int32_t> weights;  // likewise; 0 for the taps that a sample lacks
  std::vector<int32_t> width;    // [sample]: the sum of its weights

  std::vector<int32_t> plain_columns;
  std::vector<int32_t> weighted_columns;  // of samples times their alpha
};

}  // namespace cudafx
