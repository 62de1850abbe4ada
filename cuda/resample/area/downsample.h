// Shrinking by the exact area average.
#pragma once

#include "core/device.h"

namespace cudafx {

struct DownsampleParams {
  // Above 0: the mean of blocks this size, with the leftover columns and rows dropped.
  // 0: each plane of the input covers its plane of the output exactly.
  int factor = 0;
  AlphaMode alpha = AlphaMode::Weighted;
};

// The frames have one format, and `out` is no larger than `in` on either side. Every sample is the
// correctly rounded mean at any ratio, and so the same on both back ends.
void downsample(Device& device, const Picture& in, const Picture& out,
                const DownsampleParams& params);

}  // namespace cudafx
