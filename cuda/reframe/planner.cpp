#include "reframe/planner.h"

#include <utility>

#include "reframe/tuning.h"

namespace cudafx {

using namespace detail::reframe;

void WindowPlanner::observe(Device& device, const Picture& picture, bool vertical, uint64_t number,
                            std::vector<Candidate> boxes, const PathParams& params) {
  if (picture.size != size_ || vertical != is_vertical_) restart();
  size_ = picture.size;
  is_vertical_ = vertical;
  thumbnails_[frames_ % 2].start(device, picture, vertical);
  if (frames_++ > 0) {
    motion_ = detector_.find(thumbnails_[frames_ % 2].get(),
                             params.window / params.side * Thumbnail::kWidth,
                             seconds_without_box_ + 1 / params.rate >= kSecondsUntilMotion);
  }
  track_pending(params);
  pending_ = {number, std::move(boxes)};
}

void WindowPlanner::restart() {
  std::array thumbnails = std::move(thumbnails_);
  *this = {};
  thumbnails_ = std::move(thumbnails);
}

void WindowPlanner::track_pending(const PathParams& params) {
  if (!pending_) return;
  auto [number, candidates] = std::move(*pending_);
  pending_.reset();
  const Motion motion = std::exchange(motion_, {});
  const bool followed_motion = seconds_without_box_ >= kSecondsUntilMotion;
  seconds_without_box_ = candidates.empty() ? seconds_without_box_ + 1 / params.rate : 0;
  const bool follows_motion = seconds_without_box_ >= kSecondsUntilMotion;
  if (motion.is_cut || follows_motion != followed_motion) tracker_.clear();
  if (follows_motion) {
    candidates = motion.moving_regions;
    const double cell = params.side / Thumbnail::kWidth;
    for (Candidate& region : candidates)
      region.extent = {region.extent.begin * cell, region.extent.end * cell};
  }
  path_.observe({tracker_.choose(std::move(candidates), params.window,
                                 params.zooms ? HUGE_VAL : params.window, 1 / params.rate),
                 motion.is_cut});
  numbers_.push_back(number);
}

std::optional<Extent> WindowPlanner::window_at(uint64_t number, const PathParams& params) {
  if (pending_ && pending_->number <= number) track_pending(params);
  for (; !numbers_.empty() && numbers_.front() <= number; numbers_.pop_front())
    window_ = path_.advance(params);
  return window_;
}

}  // namespace cudafx
