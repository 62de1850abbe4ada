// Finds scene cuts, and the regions that move relative to the background, by comparing thumbnails.
#pragma once

#include "reframe/thumbnail.h"
#include "reframe/tracker.h"

namespace cudafx::detail::reframe {

struct Motion {
  bool is_cut = false;
  std::vector<Candidate> moving_regions;  // in cells
};

class MotionDetector {
 public:
  // Compares `now` with the previous thumbnail. `window` is the window's length in cells. Without
  // `wants_regions` it may look only for cuts, which is quicker.
  Motion find(const Thumbnail& now, double window, bool wants_regions);

 private:
  std::optional<Thumbnail> previous_;
  Thumbnail second_previous_{};
  double previous_changed_ = 0;  // a fraction of the cells
  // This is a decaying peak, so that a repeated frame doesn't make the next one look like a cut.
  double recent_faintly_changed_ = 0;
};

}  // namespace cudafx::detail::reframe
