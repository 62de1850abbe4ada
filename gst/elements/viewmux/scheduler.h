// Decides when cudaviewmux next outputs a bundle (a tick), and which frames that shows.
//
// Ticks come at the fastest input's rate. If that would skip frames of a variable-rate input, or no
// input has a rate, every frame is a tick instead.
#pragma once

#include <atomic>
#include <vector>

#include "elements/viewmux/output.h"
#include "runtime/request_pads.h"

namespace cudafx::gst {

// The methods run on the aggregator's thread, or while it is stopped.
class Scheduler {
 public:
  explicit Scheduler(GstAggregator* self) : self_(self), output_(self) {}

  void reconfigure() { output_.reconfigure(); }
  guint buffers_kept() const { return output_.buffers_kept(); }

  // Makes the output start at the time that the aggregator selects, rather than at the first frame.
  // Any thread may call this.
  void obey_start_time() { obeys_start_time_ = true; }

  // Call this after a flush, so that the next frames set the time anew.
  void restart();
  void stop();

  // Returns the running time of the next output, or GST_CLOCK_TIME_NONE if it is not known yet.
  GstClockTime next_time() { return next_time(sink_pads_of(self_)); }
  GstFlowReturn aggregate(bool timed_out);

 private:
  using Pads = std::vector<ObjectPtr<GstPad>>;

  GstSegment& segment() const { return GST_AGGREGATOR_PAD_CAST(self_->srcpad)->segment; }
  void choose_rate(const Pads& inputs);
  GstClockTime next_time(const Pads& inputs);
  GstClockTime time_of(uint64_t tick) const;
  bool advance(const Pads& inputs, GstClockTime now, GstClockTime limit);
  GstFlowReturn push(const Pads& inputs, GstClockTime begin, GstClockTime end);

  GstAggregator* self_;
  Output output_;
  std::atomic<bool> obeys_start_time_ = false;
  bool has_started_ = false;

  Fraction rate_{0, 1};
  // If downstream insists on the rate, frames of variable-rate inputs may be skipped.
  bool may_skip_frames_ = false;
  // A variable-rate input has been faster than the ticks. This stays set, so that the caps don't
  // flip back and forth.
  bool is_outrun_ = false;
  GstClockTime origin_ = GST_CLOCK_TIME_NONE;
  uint64_t ticks_ = 0;
  double speed_ = 1;
  GstClockTime earliest_ = 0;  // This is the time of the last tick, or the selected start time.
};

}  // namespace cudafx::gst
