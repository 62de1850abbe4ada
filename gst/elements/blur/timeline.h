// Holds, interpolates and extrapolates the detections of one stream, to cover the frames between
// them.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "elements/blur/detection.h"
#include "meta/provenance.h"

namespace cudafx::gst {

// The settings that decide which frames a detection covers.
struct HoldPolicy {
  int hold = 0;
  int64_t hold_time = 0;
  bool looks_ahead = false;
  bool predicts = false;
  // With area=background, detections mark what stays visible. The safe choice is then to show less,
  // so they are only held, and never beyond the end of their stream.
  bool reveals = false;

  bool tracks_objects() const {
    return !reveals && (looks_ahead || (predicts && (hold > 0 || hold_time > 0)));
  }
};

// Frames are numbered as they reach the element, and `hold` counts only those that carry a new
// picture of this stream. Motion is computed in the stream's own time.
class Timeline {
 public:
  struct Entry {
    uint64_t number;  // This is the number of the frame that carries the entry.
    bool is_skipped;  // The picture was dropped upstream, and came with a later frame.
    bool starts_stream;
    std::vector<Detection> detections;
    bool is_upcoming = false;  // The picture only continues the tracks. See Link::upcoming.
  };

  void add(const Snapshot& picture, Entry entry, const HoldPolicy& policy);

  using Visit = std::function<void(const Detection&)>;
  // Advances to the frame with this number, and visits every detection that covers it.
  void cover(uint64_t number, const HoldPolicy& policy, const Visit& visit);

 private:
  struct TimedDetection {
    Detection detection;
    int64_t time;
    int64_t frame;  // This frame carried the detection.
  };
  // The last two detections of an object.
  struct Track {
    TimedDetection last;
    std::optional<TimedDetection> previous{};
    bool is_late = false;           // The last detection predates the frame that carried it.
    bool has_frames_before = true;  // There are frames between the two detections.
  };
  // Linear motion through two detections, which applies to the times between `begin` and `end`.
  struct MotionSegment {
    TimedDetection from;
    TimedDetection to;
    Size size;
    int64_t begin;
    int64_t end;
  };
  struct Moment {
    Size size;
    int64_t time = 0;
    int64_t frame = 0;
  };
  struct QueuedPicture {
    Entry entry;
    Moment moment;
  };

  int64_t advance_clock(const Snapshot& picture);
  void update_tracks(std::span<const Detection> detections, int64_t time, bool is_late);
  void advance_to(uint64_t number, const HoldPolicy& policy);
  bool is_held(const TimedDetection& timed, const HoldPolicy& policy) const;
  void cover_from(const MotionSegment& motion, const HoldPolicy& policy, const Visit& visit) const;

  Moment latest_;  // This describes the newest picture that has arrived.
  uint64_t latest_number_ = 0;
  GstClockTime latest_running_time_ = GST_CLOCK_TIME_NONE;
  // This describes the picture being processed, which is older by the look-ahead.
  Moment present_;

  std::deque<QueuedPicture> queued_;
  std::vector<TimedDetection> held_;  // These are in the coordinates of the present picture.
  std::vector<Track> tracks_;         // These are in the coordinates of the latest picture.
  std::vector<MotionSegment> motions_;
};

}  // namespace cudafx::gst
