// Where an object that moves steadily is, given two of its detections.
#pragma once

#include "elements/blur/detection.h"

namespace cudafx::gst {

// `share` is 0 at `from` and 1 at `to`, and may lie beyond either. Both are in a frame of this
// size. It appends one detection, or for masks one with the shape of each.
void extrapolate(const Detection& from, const Detection& to, double share, Size frame,
                 std::vector<Detection>& found);

}  // namespace cudafx::gst
