#include "meta/boxes.h"

#include "meta/analytics.h"

namespace cudafx::gst {
namespace {

// These have no standard place. The names are those of Intel's DL Streamer and of
// onnxobjectdetector.
void read_parameters(const GstVideoRegionOfInterestMeta& region, Box& box) {
  for (const GList* item = region.params; item != nullptr; item = item->next) {
    const auto* fields = static_cast<const GstStructure*>(item->data);
    for (const char* name : {"score", "confidence"}) {
      const GValue* value = gst_structure_get_value(fields, name);
      if (value == nullptr || box.states_confidence()) continue;
      if (G_VALUE_HOLDS_FLOAT(value)) box.confidence = g_value_get_float(value);
      if (G_VALUE_HOLDS_DOUBLE(value))
        box.confidence = static_cast<float>(clamp(g_value_get_double(value), 0.0, 1.0));
    }
    if (int id = 0;
        gst_structure_has_name(fields, "object_id") && gst_structure_get_int(fields, "id", &id))
      box.track = id;
  }
}

}  // namespace

void read_boxes(GstBuffer* buffer, int buffer_index, std::vector<Box>& boxes) {
  gpointer state = nullptr;
  while (const GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto* region = reinterpret_cast<const GstVideoRegionOfInterestMeta*>(meta);
    // Detectors store a corner left of or above the frame in these unsigned fields.
    const Rect rect = bounded_rect(static_cast<int>(region->x), static_cast<int>(region->y),
                                   region->w, region->h);
    read_parameters(*region, boxes.emplace_back(Box{rect, region->roi_type, buffer_index, region}));
  }
  read_analytics_boxes(buffer, buffer_index, boxes);
}

}  // namespace cudafx::gst
