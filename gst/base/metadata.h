// Carrying a frame's timestamps, flags and metadata over to a new buffer.
#pragma once

#include <span>

#include "base/boxes.h"
#include "base/handles.h"
#include "base/video.h"

namespace cudafx::gst {

// What an element does to the picture's geometry.
enum class Geometry : uint8_t {
  Kept,
  Scaled,      // the whole picture, evenly
  Rearranged,  // anything else
};

struct MetadataMove {
  const Video& in;
  const Video& out;
  Geometry geometry;
  std::span<const Box> boxes;  // in output coordinates; unused if the geometry is kept
};

// Boxes come from all of `inputs`, and everything else from the first.
void move_metadata(std::span<const BufferPtr> inputs, GstBuffer* output, const MetadataMove& move);

}  // namespace cudafx::gst
