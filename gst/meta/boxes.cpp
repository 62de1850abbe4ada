#include "meta/boxes.h"

#include "meta/analytics.h"

namespace cudafx::gst {

void read_boxes(GstBuffer* buffer, int buffer_index, std::vector<Box>& boxes) {
  gpointer state = nullptr;
  while (const GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto* region = reinterpret_cast<const GstVideoRegionOfInterestMeta*>(meta);
    // Detectors store a corner left of or above the frame in these unsigned fields.
    const Rect rect = bounded_rect(static_cast<int>(region->x), static_cast<int>(region->y),
                                   region->w, region->h);
    boxes.push_back({rect, region->roi_type, buffer_index, region});
  }
  read_analytics_boxes(buffer, buffer_index, boxes);
}

}  // namespace cudafx::gst
