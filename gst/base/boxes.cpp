#include "base/boxes.h"

#include <cmath>

#include "base/analytics.h"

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

Rect bounded_rect(double x, double y, double width, double height) {
  if (!(width > 0 && height > 0)) return {};
  constexpr double kFar = 1 << 28;
  const auto bounded = [](double edge) { return static_cast<int>(clamp(edge, -kFar, kFar)); };
  constexpr double kSlack = 1e-6;  // so that 0.1 * 30 doesn't round out to 4
  return Rect::between(bounded(std::floor(x + kSlack)), bounded(std::floor(y + kSlack)),
                       bounded(std::ceil(x + width - kSlack)),
                       bounded(std::ceil(y + height - kSlack)));
}

Rect map_rect(const Rect& box, const Rect& from, const Rect& to) {
  const Rect part = box.intersection(from);
  if (part.empty()) return {};
  return Rect::between(to.x + (part.x - from.x) * to.width / from.width,
                       to.y + (part.y - from.y) * to.height / from.height,
                       to.x + ceil_div((part.right() - from.x) * to.width, from.width),
                       to.y + ceil_div((part.bottom() - from.y) * to.height, from.height));
}

}  // namespace cudafx::gst
