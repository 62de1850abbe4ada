// One sink pad of cudaviewmux: the frame that it shows, as time goes on.
#pragma once

#include <gst/base/gstaggregator.h>

#include <memory>

#include "base/handles.h"
#include "base/video.h"

namespace cudafx::gst {

struct Stream {
  CapsPtr caps;
  Video video;
};

// All times are running times.
class Input {
 public:
  explicit Input(GstAggregatorPad* pad) : pad_(share_object(pad)) {}

  GstAggregatorPad* pad() const { return pad_.get(); }

  void set_caps(GstCaps* caps);
  void flush();

  // When the next queued frame begins, or GST_CLOCK_TIME_NONE if there is none.
  GstClockTime next_time();

  // Moves on to the last frame that begins before `limit`.
  void advance(GstClockTime limit);
  // Whether no frame that is yet to come could begin before `limit`.
  bool is_settled(GstClockTime limit);
  // Whether the stream has ended, and its last frame has been sent and is over by `limit`.
  bool is_over(GstClockTime limit) const;

  // Null until there is a frame.
  GstBuffer* show();
  const std::shared_ptr<const Stream>& shown_stream() const { return shown_stream_; }
  const std::shared_ptr<const Stream>& announced_stream() const { return announced_stream_; }

 private:
  struct Interval {
    GstClockTime begin = GST_CLOCK_TIME_NONE;
    GstClockTime end = GST_CLOCK_TIME_NONE;
  };

  // Drops what lies outside the segment.
  BufferPtr peek(Interval& interval);
  GstClockTime duration_of(const GstBuffer* buffer) const;

  ObjectPtr<GstAggregatorPad> pad_;
  std::shared_ptr<const Stream> announced_stream_;
  std::shared_ptr<const Stream> shown_stream_;
  BufferPtr shown_;
  bool is_fresh_ = false;
  GstClockTime covered_until_ = 0;
};

}  // namespace cudafx::gst
