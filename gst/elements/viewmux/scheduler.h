// What GstAggregator leaves to cudaviewmux: when the next tick is, and which frames it shows.
//
// Ticks come at the fastest input's rate. If that would skip frames of a variable-rate input, or no
// input has a rate, every frame is a tick instead.
#pragma once

#include <atomic>
#include <vector>

#include "elements/viewmux/output.h"

namespace cudafx::gst {

// For the aggregator's thread, or while that is stopped.
class Scheduler {
 public:
  explicit Scheduler(GstAggregator* self) : self_(self), output_(self) {}

  Output& output() { return output_; }

  // From any thread: start at the time that the aggregator selects, rather than at the first frame.
  void obey_start_time() { obeys_start_time_ = true; }

  // After a flush: the next frames set the time anew.
  void restart();
  void stop();

  // The running time of the next output, if it is known.
  GstClockTime next_time();
  GstFlowReturn aggregate(bool timed_out);

 private:
  using Pads = std::vector<ObjectPtr<GstPad>>;

  GstSegment& segment() const { return GST_AGGREGATOR_PAD_CAST(self_->srcpad)->segment; }
  Pads pads() const;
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
  bool may_skip_frames_ = false;  // of variable-rate inputs, because downstream insists on the rate
  bool is_outrun_ = false;        // by one of them; for good, so that the caps don't waver
  GstClockTime origin_ = GST_CLOCK_TIME_NONE;
  uint64_t ticks_ = 0;
  double speed_ = 1;
  GstClockTime earliest_ = 0;  // the last tick's time, or the selected start
};

}  // namespace cudafx::gst
