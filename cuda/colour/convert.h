// The fast path from packed RGB to 4:2:0 YUV of the same size.
#pragma once

#include "core/device.h"
#include "picture/colour.h"
#include "picture/picture.h"

namespace cudafx {

// Whether convert() supports these pictures. Its chroma is the mean of two rows, so it can't be
// cosited vertically.
bool can_convert(const Picture& rgb, const Picture& yuv);

// Converts packed RGB to NV12, P010_10LE or I420, and ignores alpha. Horizontally, chroma is the
// mean of two columns, or 1-2-1 around the even one if it is cosited. Every sample is within 1 of
// the exact value, and is the same on both back ends.
void convert(Device& device, const Picture& rgb, const Picture& yuv);

}  // namespace cudafx
