// Telling which earlier detection each new one continues.
#pragma once

#include <span>

#include "elements/blur/detection.h"

namespace cudafx::gst {

struct Match {
  size_t earlier;
  size_t later;
  // They have different tracking ids. The tracker may have lost the object, or there may be two.
  bool is_doubtful = false;
};

// Two are one object if label and tracking id agree, and if several agree, the nearest is. Each of
// the rest takes the nearest of its label that is left, within four times the longer side of
// either. An earlier detection is in at most one match that isn't doubtful.
std::vector<Match> match_detections(std::span<const Detection* const> earlier,
                                    std::span<const Detection> later);

}  // namespace cudafx::gst
