#include "transform/view_tracker.h"

#include <cmath>

namespace cudafx::gst {
namespace {

// After this many, the timestamps evidently don't keep to the frame rate.
constexpr int kShortBundlesBeforeCounting = 4;

}  // namespace

ViewTracker::Position ViewTracker::locate(const GstBuffer* buffer, const GstSegment& segment) {
  if (views_ == 1) return {};
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  const bool has_time = GST_CLOCK_TIME_IS_VALID(time);
  const bool is_first = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
  const bool backwards = segment.rate < 0;
  const bool trusts_time = period_ > 0 && short_bundles_in_a_row_ < kShortBundlesBeforeCounting;
  weigh_spacing(time);
  is_flagged_ |= is_first;
  if (backwards && !GST_CLOCK_TIME_IS_VALID(origin_)) origin_ = segment.start;
  if (is_first || !GST_CLOCK_TIME_IS_VALID(origin_)) origin_ = time;

  // A decoder that plays backwards reverses the views as well. They then have times of their own.
  const bool reversed = backwards && has_time && rate_counts_buffers();
  const int next = (max(last_view_, reversed ? 0 : -1) + (reversed ? views_ - 1 : 1)) % views_;
  Position position{next, seen_of_bundle_ % views_ == 0};
  if (backwards && last_view_ < 0 && !is_rate_known_ && evidence_ == 0) {
    position.view = views_ - 1;  // until a second buffer shows what the times mean
  } else if (has_time && trusts_time) {
    position = by_time(time);
  } else if (!has_time && GST_CLOCK_TIME_IS_VALID(origin_)) {
    position.view = max(next, 1);  // in this stream, first views have timestamps
  } else if (GST_BUFFER_IS_DISCONT(buffer) && !is_flagged_ && !backwards) {
    position = {};
  }
  if (is_flagged_) position.view = is_first ? 0 : max(position.view, 1);
  if (is_first && !backwards) position.starts_bundle = true;

  // Starting again from each first view keeps a rate that is slightly off from adding up.
  if (position.view == 0 && has_time && (is_rate_known_ || evidence_ != 0)) origin_ = time;
  if (position.starts_bundle && seen_of_bundle_ > 0 && trusts_time)
    short_bundles_in_a_row_ =
        seen_of_bundle_ < views_ && !is_flagged_ ? short_bundles_in_a_row_ + 1 : 0;
  seen_of_bundle_ = position.starts_bundle ? 1 : seen_of_bundle_ + 1;
  last_time_ = time;
  last_view_ = position.view;
  return position;
}

// Only a decoder's buffers are always a whole period apart. In other streams the views of a bundle
// share one period, or only the first has a time, which outweighs the step to the next bundle.
void ViewTracker::weigh_spacing(GstClockTime time) {
  if (period_ == 0 || !GST_CLOCK_TIME_IS_VALID(last_time_)) return;
  const double periods = GST_CLOCK_TIME_IS_VALID(time)
                             ? std::abs(static_cast<double>(GST_CLOCK_DIFF(last_time_, time))) /
                                   static_cast<double>(period_)
                             : 0;
  if (periods < 1.5) evidence_ = clamp(evidence_ + (periods < 0.6 ? -2 : 1), -4, 4);
}

ViewTracker::Position ViewTracker::by_time(GstClockTime time) const {
  const double step = static_cast<double>(period_) / (rate_counts_buffers() ? 1 : views_);
  const auto steps_to = [&](GstClockTime to) {
    return std::round(static_cast<double>(GST_CLOCK_DIFF(origin_, to)) / step);
  };
  const double steps = steps_to(time);
  const double bundle = std::floor(steps / views_);
  const int view = clamp(static_cast<int>(steps - bundle * views_), 0, views_ - 1);
  if (!GST_CLOCK_TIME_IS_VALID(last_time_) || seen_of_bundle_ >= views_) return {view, true};
  const double last_steps = steps_to(last_time_);
  if (last_steps == steps) return {(last_view_ + 1) % views_, last_view_ + 1 == views_};
  return {view, std::floor(last_steps / views_) != bundle};
}

void ViewTracker::flush() {
  last_time_ = GST_CLOCK_TIME_NONE;
  last_view_ = -1;
  seen_of_bundle_ = 0;
}

}  // namespace cudafx::gst
