#include "transform/wait_meter.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace cudafx::gst {
namespace {

constexpr size_t kLeastIntervals = 3;  // so that their median is no stall
constexpr int kUsualIntervals = 32;
constexpr int kMediansOfAStall = 4;
constexpr int kFramesBeforeFalling = 128;

}  // namespace

void WaitMeter::observe(GstClockTime time, int look_ahead) {
  const GstClockTime last = std::exchange(last_time_, time);
  if (std::exchange(look_ahead_, look_ahead) != look_ahead) wait_.reset();
  if (look_ahead == 0 || !GST_CLOCK_TIME_IS_VALID(time) || time <= last) return;
  intervals_.push_back(time - last);
  while (std::ssize(intervals_) > std::max(look_ahead, kUsualIntervals)) intervals_.pop_front();
  if (intervals_.size() < kLeastIntervals) return;

  const GstClockTime latest = latest_wait();
  // Rounded timestamps make it tremble, and each change has the pipeline work its latency out anew.
  if (!wait_ || latest > *wait_ + 2 * GST_MSECOND) wait_ = latest;
  recent_peak_ = std::max(recent_peak_, latest);
  if (++recent_frames_ < kFramesBeforeFalling) return;
  if (recent_peak_ < *wait_ / 4 * 3) wait_ = recent_peak_;
  recent_peak_ = 0;
  recent_frames_ = 0;
}

GstClockTime WaitMeter::latest_wait() const {
  std::vector sorted(intervals_.begin(), intervals_.end());
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  GstClockTime sum = 0;
  for (ptrdiff_t i = std::ssize(intervals_) - look_ahead_; i < std::ssize(intervals_); ++i)
    sum += i < 0 ? *middle : std::min(intervals_[i], kMediansOfAStall * *middle);
  return sum;
}

}  // namespace cudafx::gst
