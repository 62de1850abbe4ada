#include "meta/segmentation.h"

namespace cudafx::gst {

bool has_segmentation() {
  return false;
}

std::vector<Segment> read_segments(GstBuffer* /*buffer*/, std::span<const Box> /*boxes*/) {
  return {};
}

}  // namespace cudafx::gst
