// All that one negotiation settled. It never changes: a frame takes a plan and keeps it to its end,
// and new caps or settings make a new one.
#pragma once

#include <any>

#include "runtime/coordinate_map.h"
#include "runtime/video.h"

namespace cudafx::gst {

inline constexpr int kMostLookAhead = 120;
// Between frames, where neither the caps nor the timestamps say.
inline constexpr GstClockTime kUsualPeriod = GST_SECOND / 30;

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
  // Whether those may have other caps. The filter then sees them under a plan that has only its
  // input and views.
  bool looks_across_caps = false;

  bool chooses_colour = false;  // if not, the output has the input's wherever it can
  int loss = 0;                 // by which to choose among the outputs that downstream allows

  std::any detail;  // whatever else the filter worked out

  int buffers_per_frame() const { return joins_views ? views.buffers : 1; }
  int pictures_per_output() const { return joins_views ? 1 : views.per_buffer; }
  size_t outputs_waiting() const {
    return static_cast<size_t>(look_ahead) * views.buffers / buffers_per_frame();
  }
  // `measured` is how long the look-ahead takes by the timestamps, if they have told yet.
  GstClockTime latency(std::optional<GstClockTime> measured) const {
    const GstClockTime period = in.rate().period();
    const GstClockTime gathering =
        views.rate_counts_buffers ? (buffers_per_frame() - 1) * period : 0;
    const GstClockTime announced = look_ahead * (views.rate_counts_buffers ? views.buffers : 1) *
                                   (period > 0 ? period : kUsualPeriod);
    const bool refutes_caps = measured && (period == 0 || *measured > announced + period / 2);
    return gathering + (look_ahead > 0 && refutes_caps ? *measured : announced);
  }
};

}  // namespace cudafx::gst
