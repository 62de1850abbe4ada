// Accessors for the events that the transform base class and both aggregators handle.
#pragma once

#include <gst/video/video.h>

#include "core/geometry.h"
#include "runtime/handles.h"

namespace cudafx::gst {

inline GstCaps* caps_of(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  return caps;
}

// Returns whether the frames after this event don't continue those before it.
inline bool starts_stream(const GstEvent* event) {
  return event->type == GST_EVENT_STREAM_START || event->type == GST_EVENT_SEGMENT;
}

// Returns the pointer's position, if this is a navigation event that has one.
inline std::optional<Point> pointer_of(GstEvent* event) {
  Point point;
  const bool has_pointer = event->type == GST_EVENT_NAVIGATION &&
                           gst_navigation_event_get_coordinates(event, &point.x, &point.y);
  return has_pointer ? std::optional(point) : std::nullopt;
}

inline void move_pointer(EventPtr& event, Point to) {
  event.reset(gst_event_make_writable(event.release()));
  gst_navigation_event_set_coordinates(event.get(), to.x, to.y);
}

}  // namespace cudafx::gst
