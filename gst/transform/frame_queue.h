// Frames that have arrived and wait for their turn, with the events between them.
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

  size_t size() const { return entries_.size(); }

  void add(PendingFrame frame) { entries_.push_back({take_events(), std::move(frame)}); }
  void add(EventPtr event) { events_.push_back(std::move(event)); }

  Entry take() {
    Entry oldest = std::move(entries_.front());
    entries_.pop_front();
    return oldest;
  }
  // Those that came after the last frame.
  std::vector<EventPtr> take_events() { return std::exchange(events_, {}); }

  // Sticky events stay, as they do on a pad.
  void flush() {
    add(PendingFrame{});
    for (Entry& entry : std::exchange(entries_, {})) {
      for (EventPtr& event : entry.events_before) {
        if (GST_EVENT_IS_STICKY(event.get())) add(std::move(event));
      }
    }
  }

 private:
  std::deque<Entry> entries_;
  std::vector<EventPtr> events_;
};

}  // namespace cudafx::gst
