// The segmentation masks in a buffer's analytics metadata.
#pragma once

#include <span>

#include "core/coverage.h"
#include "meta/boxes.h"

namespace cudafx::gst {

// Whether the GStreamer that this was built with has them.
bool has_segmentation();

// What a mask marks as one object, or as one class.
struct Segment {
  Box box;  // the detection that the mask belongs to; or else its class, and its bounds
  const Box* detection = nullptr;
  bool is_backdrop = false;     // the class of id 0
  Coverage pixels{};            // of the frame; none if the mask is empty or can't be read
  Size doubt{};                 // by how much they may be out of place
  const char* fault = nullptr;  // why the mask can't be read
};

// `boxes` are the buffer's. A detection has a segment for each mask that it is related to.
std::vector<Segment> read_segments(GstBuffer* buffer, std::span<const Box> boxes);

}  // namespace cudafx::gst
