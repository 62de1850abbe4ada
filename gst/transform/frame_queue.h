// Frames that wait for their look-ahead, with the serialized events that arrived between them.
#pragma once

#include <deque>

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

  Entry pop() {
    Entry oldest = std::move(entries_.front());
    entries_.pop_front();
    return oldest;
  }
  // Returns the events that arrived after the last frame.
  std::vector<EventPtr> take_events() { return std::exchange(events_, {}); }

  // Drops all frames and events, except for sticky events, which survive a flush on a pad too.
  void flush() {
    push(PendingFrame{});
    for (Entry& entry : std::exchange(entries_, {})) {
      for (EventPtr& event : entry.events_before) {
        if (GST_EVENT_IS_STICKY(event.get())) push(std::move(event));
      }
    }
  }

 private:
  std::deque<Entry> entries_;
  std::vector<EventPtr> events_;
};

}  // namespace cudafx::gst
