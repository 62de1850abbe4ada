#include "meta/analytics.h"

namespace cudafx::gst {

void repair_analytics_copying() {}

bool is_analytics_meta(const GstMeta* /*meta*/) {
  return false;
}

void read_analytics_boxes(GstBuffer* /*buffer*/, std::vector<Box>& /*boxes*/) {}

void move_analytics(GstBuffer* /*from*/, std::span<const Box> /*moved*/,
                    GstVideoMetaTransform* /*scale*/, GstBuffer* /*to*/) {}

}  // namespace cudafx::gst
