// What has changed from one thumbnail to the next, other than by the camera's own moving.
#pragma once

#include "reframe/cast.h"
#include "reframe/thumbnail.h"

namespace cudafx {

struct Motion {
  bool is_cut = false;
  std::vector<Candidate> movers;  // in cells
};

class MotionFinder {
 public:
  // `window` is in cells. Looking only for cuts is quicker.
  Motion find(const Thumbnail& now, double window, bool wants_movers);

 private:
  std::optional<Thumbnail> before_;
  Thumbnail before_that_{};
  double last_share_changed_ = 0;
  // A decaying peak, so that a repeated frame doesn't make the next look like a cut.
  double recent_share_stirred_ = 0;
};

}  // namespace cudafx
