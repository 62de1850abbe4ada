// The C++ side of cudaviewmux: picks a frame from each input for each tick of the fastest one.
#pragma once

#include <mutex>
#include <vector>

#include "viewmux/output.h"

namespace cudafx::gst {

class Scheduler {
 public:
  explicit Scheduler(GstAggregator* self) : self_(self), output_(self) {}

  void add(GstAggregatorPad* pad);
  void remove(GstAggregatorPad* pad);
  void on_event(GstAggregatorPad* pad, GstEvent* event);

  // After a flush: the next frames set the time anew.
  void restart();
  void stop();
  void renegotiate() { output_.renegotiate(); }

  // The running time of the next output, if it is known.
  GstClockTime next_time();
  GstFlowReturn aggregate(bool timed_out);

 private:
  GstSegment& segment() const { return GST_AGGREGATOR_PAD_CAST(self_->srcpad)->segment; }
  void start_ticking(GstClockTime time);
  GstClockTime time_of(uint64_t tick) const;
  void follow_fastest_rate();
  GstFlowReturn push(std::span<const ShownView> views, GstClockTime begin, GstClockTime end);

  GstAggregator* self_;
  Output output_;  // the aggregator's thread alone uses it

  std::recursive_mutex mutex_;  // never held while pushing
  std::vector<Input> inputs_;   // in the order of their numbers
  Fraction rate_{0, 1};
  GstClockTime origin_ = GST_CLOCK_TIME_NONE;
  uint64_t ticks_ = 0;
  double speed_ = 1;
};

}  // namespace cudafx::gst
