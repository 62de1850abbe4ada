#include "transform/view_tracker.h"

#include <cmath>

namespace cudafx::gst {

ViewTracker::Position ViewTracker::locate(const GstBuffer* buffer, const GstSegment& segment) {
  if (views_ == 1) return {};
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  const bool is_first = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE);
  const bool is_reverse = segment.rate < 0;
  vote_on_rate(time);
  stream_has_flags_ |= is_first;
  // A stream is assumed to begin with view 0, which in reverse playback is the last to arrive.
  if (is_reverse && !GST_CLOCK_TIME_IS_VALID(origin_)) origin_ = segment.start;
  if (is_first || !GST_CLOCK_TIME_IS_VALID(origin_)) origin_ = time;

  // The flag overrules the estimate, but it only tells view 0 from the others.
  Position position = estimate(buffer, is_reverse);
  if (stream_has_flags_) position.view = is_first ? 0 : max(position.view, 1);
  if (is_first && !is_reverse) position.starts_bundle = true;

  // Moving the origin to each view 0 keeps a slightly wrong frame rate from accumulating as drift.
  if (position.view == 0 && GST_CLOCK_TIME_IS_VALID(time) && knows_what_rate_counts())
    origin_ = time;
  if (position.starts_bundle && buffers_in_bundle_ > 0 && trusts_timestamps()) {
    const bool was_incomplete = buffers_in_bundle_ < views_ && !stream_has_flags_;
    incomplete_bundles_in_a_row_ = was_incomplete ? incomplete_bundles_in_a_row_ + 1 : 0;
  }
  buffers_in_bundle_ = position.starts_bundle ? 1 : buffers_in_bundle_ + 1;
  last_time_ = time;
  last_view_ = position.view;
  return position;
}

// If the grid keeps yielding incomplete bundles, the timestamps don't keep to the frame rate, and
// the tracker falls back on counting for the rest of the stream.
bool ViewTracker::trusts_timestamps() const {
  constexpr int kMaxIncompleteBundles = 4;
  return period_ > 0 && incomplete_bundles_in_a_row_ < kMaxIncompleteBundles;
}

// Each step between two buffers is a vote. A step of about one period suggests that the rate counts
// buffers, but it also occurs between bundles whose views share a timestamp. A much shorter step,
// or an untimed buffer, occurs only if the rate counts bundles, so it has twice the weight. A
// longer step is a gap and says nothing. The sum is bounded so that it can follow a change.
void ViewTracker::vote_on_rate(GstClockTime time) {
  if (period_ == 0 || !GST_CLOCK_TIME_IS_VALID(last_time_)) return;
  const GstClockTimeDiff step =
      GST_CLOCK_TIME_IS_VALID(time) ? GST_CLOCK_DIFF(last_time_, time) : 0;
  const double periods = std::abs(static_cast<double>(step)) / static_cast<double>(period_);
  if (periods < 1.5) rate_votes_ = clamp(rate_votes_ + (periods < 0.6 ? -2 : 1), -4, 4);
}

// Locates a buffer by its timestamp or by counting, without regard to its first-in-bundle flag.
ViewTracker::Position ViewTracker::estimate(const GstBuffer* buffer, bool is_reverse) const {
  const bool has_time = GST_BUFFER_PTS_IS_VALID(buffer);
  // In reverse playback, a decoder reverses the views within each bundle too.
  const bool counts_down = is_reverse && has_time && rate_counts_buffers();
  const int next_view = (counts_down ? max(last_view_, 0) + views_ - 1 : last_view_ + 1) % views_;
  const bool starts_bundle = buffers_in_bundle_ % views_ == 0;

  // There is no grid until a second buffer shows what the rate counts, so assume the last view.
  if (is_reverse && last_view_ < 0 && !knows_what_rate_counts()) return {views_ - 1, starts_bundle};
  if (has_time && trusts_timestamps()) return locate_on_grid(buffer->pts);
  // In a stream that has timestamps at all, view 0 always has one.
  if (!has_time && GST_CLOCK_TIME_IS_VALID(origin_)) return {max(next_view, 1), starts_bundle};
  // With no other evidence, the count restarts at a discontinuity.
  if (GST_BUFFER_IS_DISCONT(buffer) && !stream_has_flags_ && !is_reverse) return {};
  return {next_view, starts_bundle};
}

// The grid has one slot for each buffer, so slot n holds view n % views of bundle n / views.
ViewTracker::Position ViewTracker::locate_on_grid(GstClockTime time) const {
  const double slot_duration = static_cast<double>(period_) / (rate_counts_buffers() ? 1 : views_);
  const auto slot_of = [&](GstClockTime timestamp) {
    return std::round(static_cast<double>(GST_CLOCK_DIFF(origin_, timestamp)) / slot_duration);
  };
  const double slot = slot_of(time);
  const double bundle = std::floor(slot / views_);
  const int view = clamp(static_cast<int>(slot - bundle * views_), 0, views_ - 1);
  if (!GST_CLOCK_TIME_IS_VALID(last_time_) || buffers_in_bundle_ >= views_) return {view, true};
  // Views that share a timestamp fall into one slot, and are told apart by counting.
  const double last_slot = slot_of(last_time_);
  if (last_slot == slot) return {(last_view_ + 1) % views_, last_view_ + 1 == views_};
  return {view, std::floor(last_slot / views_) != bundle};
}

void ViewTracker::flush() {
  last_time_ = GST_CLOCK_TIME_NONE;
  last_view_ = -1;
  buffers_in_bundle_ = 0;
}

}  // namespace cudafx::gst
