// What a detector found in the frames of one stream, and what of that covers each frame.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "elements/blur/detection.h"
#include "meta/provenance.h"

namespace cudafx::gst {

// The settings that say for which frames a detection counts.
struct Persistence {
  int hold = 0;
  int64_t hold_time = 0;
  bool looks_ahead = false;
  bool predicts = false;
  // Detections mark what may show. Doubt then shows less: they are only held, within their stream.
  bool reveals = false;

  bool follows_objects() const {
    return !reveals && (looks_ahead || (predicts && (hold > 0 || hold_time > 0)));
  }
};

// Frames are numbered as they reach the element, and `hold` counts those that bring a new picture
// of this stream. Motion goes by the stream's own time.
class Timeline {
 public:
  struct Entry {
    uint64_t number;  // of the frame that brings it
    bool is_skipped;  // it was dropped upstream, and comes with a later one
    bool starts_stream;
    std::vector<Detection> detections;
  };

  void add(const Snapshot& picture, Entry entry, const Persistence& terms);

  using Visit = std::function<void(const Detection&)>;
  // Moves on to the frame of that number, and visits what covers it.
  void cover(uint64_t number, const Persistence& terms, const Visit& visit);

 private:
  struct Dated {
    Detection detection;
    int64_t time;
    int64_t frame;  // that brought it
  };
  // The last two detections of an object.
  struct Track {
    Dated last;
    std::optional<Dated> previous{};
    bool is_late = false;           // the last is from before the frame that brought it
    bool has_frames_before = true;  // between the two
  };
  // The line through two detections, for the times between `begin` and `end`.
  struct Leg {
    Dated from;
    Dated to;
    Size size;
    int64_t begin;
    int64_t end;
  };
  struct Picture {
    Entry entry;
    Size size;
    int64_t time;
    int64_t frame;
  };

  int64_t advance_clock(const Snapshot& picture);
  void follow(std::span<const Detection> detections, int64_t time, bool is_late);
  void advance_to(uint64_t number, const Persistence& terms);
  bool is_held(const Dated& dated, const Persistence& terms) const;
  void cover_from(const Leg& leg, const Persistence& terms, const Visit& visit) const;

  struct Moment {
    Size size;
    int64_t time = 0;
    int64_t frame = 0;
  };
  Moment latest_;  // to have arrived
  uint64_t latest_number_ = 0;
  GstClockTime latest_running_time_ = GST_CLOCK_TIME_NONE;
  Moment present_;

  std::deque<Picture> coming_;
  std::vector<Dated> held_;    // at the present size
  std::vector<Track> tracks_;  // at the latest size
  std::vector<Leg> legs_;
};

}  // namespace cudafx::gst
