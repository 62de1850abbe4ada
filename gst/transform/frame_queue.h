// Frames that wait for their look-ahead, with the serialized events that arrived between them.
// The queue also keeps the frame that has just left it, if the filter reads neighbours.
#pragma once

#include <deque>
#include <map>

#include "transform/renderer.h"

namespace cudafx::gst {

class FrameQueue {
 public:
  struct Entry {
    std::vector<EventPtr> events_before;
    PendingFrame frame;
  };

  // Returns the number of frames.
  size_t size() const { return entries_.size(); }

  void push(PendingFrame frame) { entries_.push_back({take_events(), std::move(frame)}); }
  void push(EventPtr event) { events_.push_back(std::move(event)); }

  // Removes the oldest frame, and gives it the neighbours that the plan asks for.
  Entry pop(const Plan& plan);
  // Returns the events that arrived after the last frame.
  std::vector<EventPtr> take_events() { return std::exchange(events_, {}); }

  // Drops all frames and events, except for sticky events, which survive a flush on a pad too.
  void flush();
  // Call this where the next frame does not continue the previous ones.
  void forget_past() { past_.clear(); }

 private:
  std::deque<Entry> entries_;
  std::vector<EventPtr> events_;
  std::map<int, Neighbour> past_;  // This holds the last frame of each view.
  // Redaction tracks the earlier and the later frames as streams of their own, under these ids.
  uint64_t earlier_id_ = new_serial();
  uint64_t later_id_ = new_serial();
};

}  // namespace cudafx::gst
