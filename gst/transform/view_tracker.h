#pragma once

#include "runtime/video.h"

namespace cudafx::gst {

// Tells which view each buffer of a frame-by-frame stream shows, so that a lost buffer never shifts
// the eyes. It goes by the first-in-bundle flag if the stream has it, by the timestamps if they
// keep to the frame rate, and else by counting.
class ViewTracker {
 public:
  struct Position {
    int view = 0;
    bool starts_bundle = true;  // played backwards, a bundle may start with its last view
  };

  ViewTracker() = default;
  // Where the caps announce a single view, their rate is known to count buffers.
  ViewTracker(int views, const Video& video)
      : views_(views), period_(video.rate().period()), is_rate_known_(video.views().buffers == 1) {}

  Position locate(const GstBuffer* buffer, const GstSegment& segment);

  // The next buffer doesn't follow the last. Times still count from the same origin, so that a seek
  // may land on either eye.
  void flush();

  // As far as the timestamps have shown.
  bool rate_counts_buffers() const { return (views_ > 1 && is_rate_known_) || evidence_ > 0; }

 private:
  void weigh_spacing(GstClockTime time);
  Position by_time(GstClockTime time) const;

  int views_ = 1;
  GstClockTime period_ = 0;  // of the caps' rate; 0 if that is variable
  bool is_rate_known_ = false;
  int evidence_ = 0;  // above 0 that the rate counts buffers, below 0 that it counts bundles

  bool is_flagged_ = false;
  GstClockTime origin_ = GST_CLOCK_TIME_NONE;  // of some first view
  int short_bundles_in_a_row_ = 0;

  GstClockTime last_time_ = GST_CLOCK_TIME_NONE;
  int last_view_ = -1;
  int seen_of_bundle_ = 0;
};

}  // namespace cudafx::gst
