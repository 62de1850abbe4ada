#include "transform/frame_queue.h"

namespace cudafx::gst {

FrameQueue::Entry FrameQueue::pop(const Plan& plan) {
  Entry oldest = std::move(entries_.front());
  entries_.pop_front();
  if (!plan.reads_neighbours) {
    forget_past();
    return oldest;
  }

  const auto as_neighbour = [this](const PendingFrame& other, bool is_earlier) {
    const Link& link = other.inputs.links.front();
    return Neighbour{share(other.first_buffer()),
                     {link.shown, {}, link.views, is_earlier ? earlier_id_ : later_id_, true},
                     is_earlier};
  };
  PendingFrame& frame = oldest.frame;
  const int view = frame.inputs.first_view;
  Neighbour earlier = std::exchange(past_[view], as_neighbour(frame, true));
  const bool is_first = !earlier.buffer;
  if (!is_first) frame.neighbours.push_back(std::move(earlier));
  for (const Entry& later : entries_) {
    if (later.frame.inputs.first_view != view) continue;
    Link& link = frame.neighbours.emplace_back(as_neighbour(later.frame, false)).link;
    // The stream of later frames would otherwise never see the boxes of the very first frame.
    if (is_first) link.skipped = {frame.inputs.links.front().shown};
    return oldest;
  }
  // Nor would the stream of earlier frames see the boxes of the very last.
  if (!is_first && plan.look_ahead > 0)
    frame.neighbours.front().link.upcoming = frame.inputs.links.front().shown;
  return oldest;
}

void FrameQueue::flush() {
  forget_past();
  push(PendingFrame{});
  for (Entry& entry : std::exchange(entries_, {})) {
    for (EventPtr& event : entry.events_before) {
      if (GST_EVENT_IS_STICKY(event.get())) push(std::move(event));
    }
  }
}

}  // namespace cudafx::gst
