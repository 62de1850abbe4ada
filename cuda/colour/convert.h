// RGB to subsampled YUV.
#pragma once

#include "core/device.h"
#include "picture/colour.h"

namespace cudafx {

// Whether convert() can do it. Chroma is the mean of two rows, and so can't be cosited with either.
bool can_convert(const Picture& rgb, const Picture& yuv);

// From packed RGB to NV12, P010_10LE or I420 of the same size. Alpha is ignored. Across, chroma is
// the mean of two columns, or 1-2-1 around the even one if it is cosited. Every sample is within 1
// of the exact value, and the same on both back ends.
void convert(Device& device, const Picture& rgb, const Picture& yuv);

}  // namespace cudafx
