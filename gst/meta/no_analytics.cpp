#include "meta/analytics.h"

namespace cudafx::gst {

bool is_analytics_meta(const GstMeta* /*meta*/) {
  return false;
}

void read_analytics_boxes(GstBuffer* /*buffer*/, int /*buffer_index*/,
                          std::vector<Box>& /*boxes*/) {}

void move_analytics(GstBuffer* /*from*/, int /*buffer_index*/, std::span<const Box> /*boxes*/,
                    GstVideoMetaTransform* /*scale*/, GstBuffer* /*to*/) {}

}  // namespace cudafx::gst
