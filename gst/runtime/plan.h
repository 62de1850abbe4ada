// All that one negotiation settled. It never changes: a frame takes a plan and keeps it to its end,
// and new caps or settings make a new one.
#pragma once

#include <any>

#include "runtime/coordinate_map.h"
#include "runtime/video.h"

namespace cudafx::gst {

inline constexpr int kMostLookAhead = 120;

// What an element does to the picture's geometry.
enum class Geometry : uint8_t {
  Kept,
  Scaled,      // the whole picture, evenly
  Rearranged,  // as the map says
  Warped,      // by its content: the map is only a guess, and the filter moves the boxes itself
};

struct Plan {
  Video in;
  Video out;
  Geometry geometry = Geometry::Kept;
  CoordinateMap map;

  Views views;               // those of the input, unless the filter knows better than the caps
  bool joins_views = false;  // one output picture is made of all of them, rather than of each

  int look_ahead = 0;  // frames of each view that the filter sees before it makes one

  bool chooses_colour = false;  // if not, the output has the input's wherever it can
  int loss = 0;                 // by which to choose among the outputs that downstream allows

  std::any detail;  // whatever else the filter worked out

  int buffers_per_frame() const { return joins_views ? views.buffers : 1; }
  int pictures_per_output() const { return joins_views ? 1 : views.per_buffer; }
  size_t outputs_waiting() const {
    return static_cast<size_t>(look_ahead) * views.buffers / buffers_per_frame();
  }
  GstClockTime latency() const {
    const GstClockTime period = in.rate().period();
    // A variable rate gives nothing to go by but what is usual.
    const GstClockTime ahead = look_ahead * (period > 0 ? period : GST_SECOND / 30);
    return views.rate_counts_buffers ? (buffers_per_frame() - 1) * period + views.buffers * ahead
                                     : ahead;
  }
};

}  // namespace cudafx::gst
