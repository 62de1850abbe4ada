#include "reframe/director.h"

#include <utility>

namespace cudafx {
namespace {

constexpr double kSecondsUntilMotion = 2;

}  // namespace

void Director::see(Device& device, const Picture& picture, bool vertical, uint64_t number,
                   std::vector<Candidate> boxes, const PathTerms& terms) {
  if (picture.size != size_ || vertical != is_vertical_) restart();
  size_ = picture.size;
  is_vertical_ = vertical;
  thumbnails_[frames_ % 2].start(device, picture, vertical);
  if (frames_++ > 0) {
    motion_ =
        finder_.find(thumbnails_[frames_ % 2].get(), terms.window / terms.side * Thumbnail::kLength,
                     seconds_without_box_ + 1 / terms.rate >= kSecondsUntilMotion);
  }
  settle(terms);
  arrived_ = {number, std::move(boxes)};
}

void Director::restart() {
  std::array thumbnails = std::move(thumbnails_);
  *this = {};
  thumbnails_ = std::move(thumbnails);
}

void Director::settle(const PathTerms& terms) {
  if (!arrived_) return;
  auto [number, candidates] = std::move(*arrived_);
  arrived_.reset();
  const Motion motion = std::exchange(motion_, {});
  const bool went_by_motion = seconds_without_box_ >= kSecondsUntilMotion;
  seconds_without_box_ = candidates.empty() ? seconds_without_box_ + 1 / terms.rate : 0;
  const bool goes_by_motion = seconds_without_box_ >= kSecondsUntilMotion;
  if (motion.is_cut || goes_by_motion != went_by_motion) cast_.clear();
  if (goes_by_motion) {
    candidates = motion.movers;
    const double cell = terms.side / Thumbnail::kLength;
    for (Candidate& mover : candidates)
      mover.extent = {mover.extent.begin * cell, mover.extent.end * cell};
  }
  path_.see({cast_.choose(std::move(candidates), terms.window,
                          terms.zooms ? HUGE_VAL : terms.window, 1 / terms.rate),
             motion.is_cut});
  numbers_.push_back(number);
}

std::optional<Extent> Director::window_at(uint64_t number, const PathTerms& terms) {
  if (arrived_ && arrived_->number <= number) settle(terms);
  for (; !numbers_.empty() && numbers_.front() <= number; numbers_.pop_front())
    window_ = path_.advance(terms);
  return window_;
}

}  // namespace cudafx
