// Data association: decides which earlier detection each new one continues.
#pragma once

#include <span>

#include "elements/blur/detection.h"

namespace cudafx::gst {

struct Match {
  size_t earlier;
  size_t later;
  // The two have different tracking ids. Either the tracker lost the object, or there are two
  // objects.
  bool is_doubtful = false;
};

// Two detections are the same object if their labels and tracking ids agree, and the nearest wins
// if several do. Each remaining detection takes the nearest unmatched one with its label, within
// four times the longer side of either box. An earlier detection is in at most one match that is
// not doubtful.
std::vector<Match> match_detections(std::span<const Detection* const> earlier,
                                    std::span<const Detection> later);

}  // namespace cudafx::gst
