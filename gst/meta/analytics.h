// Analytics metadata, which GStreamer has from 1.24 on. Without it, these do nothing.
#pragma once

#include <span>

#include "meta/boxes.h"

namespace cudafx::gst {

bool is_analytics_meta(const GstMeta* meta);

void read_analytics_boxes(GstBuffer* buffer, std::vector<Box>& boxes);

// Adds the analytics of `from` to `to`, with its detections and masks where `moved` has them. Other
// results that depend on geometry are passed through `scale`, or dropped if there is none.
void move_analytics(GstBuffer* from, std::span<const Box> moved, GstVideoMetaTransform* scale,
                    GstBuffer* to);

}  // namespace cudafx::gst
