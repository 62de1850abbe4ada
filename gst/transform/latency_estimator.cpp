#include "transform/latency_estimator.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace cudafx::gst {
namespace {

// The median of three intervals is not affected by a single stall.
constexpr size_t kMinIntervals = 3;
constexpr int kMedianWindow = 32;
// A longer interval than this multiple of the median is a stall.
constexpr int kStallFactor = 4;
constexpr int kFramesBeforeFalling = 128;

}  // namespace

void LatencyEstimator::observe(GstClockTime time, int look_ahead) {
  const GstClockTime last = std::exchange(last_time_, time);
  if (std::exchange(look_ahead_, look_ahead) != look_ahead) estimate_.reset();
  if (look_ahead == 0 || !GST_CLOCK_TIME_IS_VALID(time) || time <= last) return;
  intervals_.push_back(time - last);
  while (std::ssize(intervals_) > std::max(look_ahead, kMedianWindow)) intervals_.pop_front();
  if (intervals_.size() < kMinIntervals) return;

  const GstClockTime latest = latest_delay();
  // Rounded timestamps make the estimate jitter, and every change makes the whole pipeline
  // recalculate its latency, so small increases are ignored.
  if (!estimate_ || latest > *estimate_ + 2 * GST_MSECOND) estimate_ = latest;
  recent_peak_ = std::max(recent_peak_, latest);
  if (++recent_frames_ < kFramesBeforeFalling) return;
  if (recent_peak_ < *estimate_ / 4 * 3) estimate_ = recent_peak_;
  recent_peak_ = 0;
  recent_frames_ = 0;
}

GstClockTime LatencyEstimator::latest_delay() const {
  std::vector sorted(intervals_.begin(), intervals_.end());
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  GstClockTime sum = 0;
  for (ptrdiff_t i = std::ssize(intervals_) - look_ahead_; i < std::ssize(intervals_); ++i)
    sum += i < 0 ? *middle : std::min(intervals_[i], kStallFactor * *middle);
  return sum;
}

}  // namespace cudafx::gst
