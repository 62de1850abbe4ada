// The boxes in a buffer's metadata, whichever kind of meta carries them.
#pragma once

#include <gst/video/video.h>

#include <vector>

#include "core/geometry.h"

namespace cudafx::gst {

struct Box {
  Rect rect;  // may reach outside the frame
  GQuark label = 0;
  int buffer = 0;  // which of a frame's input buffers carried it

  const GstVideoRegionOfInterestMeta* region = nullptr;  // or else it is an analytics box:
  guint analytics_id = 0;

  float confidence = 0;
  std::optional<uint64_t> track{};

  // Producers that have none write 0, -1 or NaN.
  bool states_confidence() const { return confidence > 0; }
};

// Appends the region-of-interest and analytics boxes.
void read_boxes(GstBuffer* buffer, int buffer_index, std::vector<Box>& boxes);

}  // namespace cudafx::gst
