// Linear interpolation and extrapolation of an object's box from two detections.
#pragma once

#include "elements/blur/detection.h"

namespace cudafx::gst {

// `progress` is 0 at `from` and 1 at `to`, and may lie beyond either. Both detections are in a
// frame of size `frame`. The result is one detection, or for masks two: one with the outline of
// each.
std::vector<Detection> extrapolate(const Detection& from, const Detection& to, double progress,
                                   Size frame);

}  // namespace cudafx::gst
