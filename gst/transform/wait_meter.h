// How long a frame waits for those that the filter looks ahead to, by their timestamps.
#pragma once

#include <gst/gst.h>

#include <deque>
#include <optional>

namespace cudafx::gst {

// The result is reported as latency, so it rises at once but falls only after a while, and a
// source that stalls for a moment doesn't raise it by the length of the stall.
class WaitMeter {
 public:
  // With the running time of each frame, and the look-ahead in force.
  void observe(GstClockTime time, int look_ahead);

  std::optional<GstClockTime> wait() const { return wait_; }

 private:
  GstClockTime latest_wait() const;

  int look_ahead_ = 0;
  GstClockTime last_time_ = GST_CLOCK_TIME_NONE;
  std::deque<GstClockTime> intervals_;
  std::optional<GstClockTime> wait_;
  GstClockTime recent_peak_ = 0;
  int recent_frames_ = 0;
};

}  // namespace cudafx::gst
