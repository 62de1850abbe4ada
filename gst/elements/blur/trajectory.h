// Where an object that moves steadily is, given two of its detections.
#pragma once

#include "elements/blur/detection.h"

namespace cudafx::gst {

// `share` is 0 at `from` and 1 at `to`, and may lie beyond either. Both are in a frame of this
// size. The result is one detection, or for masks one with the shape of each.
std::vector<Detection> extrapolate(const Detection& from, const Detection& to, double share,
                                   Size frame);

}  // namespace cudafx::gst
