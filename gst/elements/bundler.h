#pragma once

#include <utility>
#include <vector>

#include "base/handles.h"

namespace cudafx::gst {

// Groups a frame-by-frame stream into bundles of one buffer a view, so that a lost buffer costs its
// own bundle and never shifts the eyes. It goes by the first-in-bundle flag if the stream has it,
// else by the timestamps if they keep to the frame rate, else by counting.
class Bundler {
 public:
  Bundler() = default;
  // `period` is the time from one bundle to the next, or 0 if that is unknown.
  Bundler(int views, GstClockTime period) : views_(views), period_(period) {}

  // Returns a whole bundle, or nothing yet.
  std::vector<BufferPtr> add(BufferPtr buffer);

  // Drops an unfinished bundle and returns its size. Timestamps still count from the same origin,
  // so that a seek may land on either eye.
  int flush();

  // Buffers that were dropped for want of their partners, since the last call.
  int take_orphans() { return std::exchange(orphans_, 0); }

 private:
  int slot_of(GstBuffer* buffer);
  int slot_by_time(GstClockTime time);
  void abandon();

  int views_ = 1;
  GstClockTime period_ = 0;
  std::vector<BufferPtr> open_;
  int next_slot_ = 0;
  GstClockTime origin_ = GST_CLOCK_TIME_NONE;  // of the latest bundle
  bool is_flagged_ = false;
  int failures_in_a_row_ = 0;
  int orphans_ = 0;
};

}  // namespace cudafx::gst
