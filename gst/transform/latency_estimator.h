// Estimates from the timestamps how long a frame waits for its look-ahead.
#pragma once

#include <gst/gst.h>

#include <deque>
#include <optional>

namespace cudafx::gst {

// The estimate is reported as latency, so it rises at once but falls only after a while. A source
// that stalls for a moment does not raise it by the length of the stall.
class LatencyEstimator {
 public:
  // Call this for each frame, with its running time and the current look-ahead in frames.
  void observe(GstClockTime time, int look_ahead);

  // There is no estimate until a few frames have arrived.
  std::optional<GstClockTime> estimate() const { return estimate_; }

 private:
  // Returns the time that the last `look_ahead_` frames took to arrive, with stalls capped.
  GstClockTime latest_delay() const;

  int look_ahead_ = 0;
  GstClockTime last_time_ = GST_CLOCK_TIME_NONE;
  std::deque<GstClockTime> intervals_;
  std::optional<GstClockTime> estimate_;
  GstClockTime recent_peak_ = 0;
  int recent_frames_ = 0;
};

}  // namespace cudafx::gst
