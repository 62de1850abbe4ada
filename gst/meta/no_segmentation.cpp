#include "meta/segmentation.h"

namespace cudafx::gst {

bool has_segmentation() {
  return false;
}

void read_masks(GstBuffer* /*buffer*/, std::vector<Box>& /*boxes*/) {}

guint add_mask(GstBuffer* /*buffer*/, const MaskRegion& /*segment*/) {
  return 0;
}

}  // namespace cudafx::gst
