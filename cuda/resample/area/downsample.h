// Shrinking by the exact area average.
#pragma once

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx {

struct DownsampleParams {
  // Above 0, each output is the mean of a block of this size, and leftover columns and rows are
  // dropped. At 0, each plane of the input covers its plane of the output exactly.
  int factor = 0;
  AlphaMode alpha = AlphaMode::Weighted;
};

// Both frames must have the same format, and `out` must be no larger than `in` on either side.
// Every sample is the correctly rounded mean at any ratio, so both back ends give the same result.
void downsample(Device& device, const Picture& in, const Picture& out,
                const DownsampleParams& params);

}  // namespace cudafx
