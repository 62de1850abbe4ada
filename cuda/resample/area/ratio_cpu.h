// The CPU's vector loop for the area average at any ratio. A lane makes one sample, whatever the
// format.
#pragma once

#include <vector>

#include "resample/area/area.h"

namespace cudafx::detail::area {

// The table of horizontal footprints, and one thread's column sums. All arrays are padded to whole
// vectors.
struct RowShrinker {
  RowShrinker(const Cpu& cpu, const PlaneParams& plane);

  // Makes row `y` of the output. It does nothing and returns false if the sums need more than 32
  // bits, or if the plane is a mask's alpha alone.
  bool try_row(const PlaneParams& plane, int y);

  const Cpu& cpu;
  int samples = 0;  // in an output row, with the padding
  int taps = 0;
  std::vector<int32_t> sources;        // [tap][sample]: an index into the column sums
  std::vector<int32_t> weights;        // [tap][sample]: 0 for the taps that a sample lacks
  std::vector<int32_t> total_weights;  // [sample]

  std::vector<int32_t> plain_columns;
  std::vector<int32_t> premultiplied_columns;
};

}  // namespace cudafx::detail::area
