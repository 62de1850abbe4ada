#include "elements/bundler.h"

#include <gst/video/video.h>

#include <cmath>

#include "core/portable.h"

namespace cudafx::gst {
namespace {

// After this many, the timestamps evidently don't keep to the frame rate.
constexpr int kFailuresBeforeCounting = 4;

}  // namespace

std::vector<BufferPtr> Bundler::add(BufferPtr buffer) {
  const int slot = slot_of(buffer.get());
  next_slot_ = (slot + 1) % views_;
  if (std::cmp_not_equal(slot, open_.size())) abandon();
  if (std::cmp_not_equal(slot, open_.size())) {
    ++orphans_;
    return {};
  }
  if (slot == 0) origin_ = GST_BUFFER_PTS(buffer.get());
  open_.push_back(std::move(buffer));
  if (std::cmp_less(open_.size(), views_)) return {};
  if (failures_in_a_row_ < kFailuresBeforeCounting) failures_in_a_row_ = 0;
  return std::exchange(open_, {});
}

int Bundler::slot_of(GstBuffer* buffer) {
  if (GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_FIRST_IN_BUNDLE)) {
    is_flagged_ = true;
    return 0;
  }
  const bool has_time = GST_BUFFER_PTS_IS_VALID(buffer);
  const bool has_origin = GST_CLOCK_TIME_IS_VALID(origin_);
  int slot = next_slot_;
  if (has_time && has_origin && period_ > 0 && failures_in_a_row_ < kFailuresBeforeCounting) {
    slot = slot_by_time(GST_BUFFER_PTS(buffer));
  } else if (!has_time && has_origin) {
    slot = greater(slot, 1);  // in this stream, first views have timestamps
  } else if (GST_BUFFER_IS_DISCONT(buffer) && !is_flagged_) {
    slot = 0;
  }
  return is_flagged_ ? greater(slot, 1) : slot;
}

int Bundler::slot_by_time(GstClockTime time) {
  const double periods =
      static_cast<double>(GST_CLOCK_DIFF(origin_, time)) / static_cast<double>(period_);
  const int64_t steps = std::llround(periods * views_);
  // Within a bundle, the views may have one timestamp or be spread over the period.
  if (steps >= 0 && steps < views_ && !open_.empty())
    return greater(static_cast<int>(steps), next_slot_);
  if (!open_.empty()) ++failures_in_a_row_;
  abandon();
  return static_cast<int>((steps % views_ + views_) % views_);
}

void Bundler::abandon() {
  orphans_ += static_cast<int>(open_.size());
  open_.clear();
}

int Bundler::flush() {
  next_slot_ = 0;
  return static_cast<int>(std::exchange(open_, {}).size());
}

}  // namespace cudafx::gst
