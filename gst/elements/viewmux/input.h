// One sink pad of cudaviewmux: the frame that it shows, as time goes on.
#pragma once

#include <gst/base/gstaggregator.h>

#include <atomic>
#include <memory>
#include <string>

#include "elements/viewmux/cadence.h"
#include "meta/box_mover.h"
#include "runtime/handles.h"
#include "runtime/video.h"

namespace cudafx::gst {

struct InputCaps {
  CapsPtr caps;
  Video video;
};

struct ShownView {
  std::string pad_name;
  std::shared_ptr<const InputCaps> caps;  // null, like the buffer, if there is nothing to show yet
  BufferPtr buffer;
  BufferPtr captions;  // as its metadata: those not sent yet, of skipped frames too. May be null
  Link link{};
  BoxMover* box_mover = nullptr;  // the input's
};

// All times are running times. Only flush() may be called beside the aggregator's thread.
class Input {
 public:
  static GType pad_type();
  static Input& of(void* pad);

  explicit Input(GstAggregatorPad* pad) : pad_(pad) {}

  uint64_t number() const;
  void set_caps(GstCaps* caps);
  void start_stream() { intake_.start_stream(); }
  void flush() { was_flushed_ = true; }
  void stop();

  // Whether any of the buffer lies within the pad's segment.
  bool is_in_segment(const GstBuffer* buffer) const;

  // Notes the queued frame, if there is one, and what it says of the cadence.
  void look_ahead();
  // When the first frame that has not been sent begins, or GST_CLOCK_TIME_NONE if there is none.
  GstClockTime next_time();
  const Cadence& cadence() const { return cadence_; }
  bool is_variable() const { return cadence_.rate().numerator == 0; }

  enum class Keep : uint8_t { None, IfVariable, All };
  enum class Progress : uint8_t { NeedsData, Done, Crowded };
  // Moves on to the last frame that begins before `limit`. It stops as Crowded rather than skip an
  // unsent frame that is to be kept, from `keep_from` on.
  Progress advance(GstClockTime limit, Keep keep, GstClockTime keep_from);
  // Whether the stream has ended, and its last frame has been sent and is over by `limit`.
  bool is_over(GstClockTime limit) const;

  ShownView show();
  // The frame that is yet to be shown, if there is one.
  ShownView preview();

 private:
  struct Interval {
    GstClockTime begin = GST_CLOCK_TIME_NONE;
    GstClockTime end = GST_CLOCK_TIME_NONE;
  };

  // All that a flush forgets.
  struct Playback {
    BufferPtr shown;
    SnapshotPtr snapshot;
    std::shared_ptr<const InputCaps> shown_caps;
    BufferPtr captions;
    GstClockTime shown_begin = GST_CLOCK_TIME_NONE;
    GstClockTime covered_until = 0;
    bool is_unsent = false;
    BufferPtr next;  // still in the pad's queue
    Interval next_interval;
  };

  Interval interval_of(const GstBuffer* buffer) const;
  void observe_cadence(const GstBuffer* next);
  void take_next();

  GstAggregatorPad* pad_;
  std::shared_ptr<const InputCaps> caps_;
  Cadence cadence_;
  Playback now_;
  Intake intake_;
  BoxMover box_mover_;
  uint64_t serial_ = new_serial();
  std::atomic<bool> was_flushed_ = false;
};

}  // namespace cudafx::gst
