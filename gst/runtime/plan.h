// All that one negotiation settled. It never changes: a frame takes a plan and keeps it to its end,
// and new caps or settings make a new one.
#pragma once

#include <any>

#include "runtime/coordinate_map.h"
#include "runtime/video.h"

namespace cudafx::gst {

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

  bool chooses_colour = false;  // if not, the output has the input's wherever it can
  int loss = 0;                 // by which to choose among the outputs that downstream allows

  std::any detail;  // whatever else the filter worked out

  int buffers_per_frame() const { return joins_views ? views.buffers : 1; }
  int pictures_per_output() const { return joins_views ? 1 : views.per_buffer; }
  GstClockTime latency() const {
    return views.rate_counts_buffers ? (buffers_per_frame() - 1) * in.rate().period() : 0;
  }
};

}  // namespace cudafx::gst
