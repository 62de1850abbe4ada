// Reads and moves GstAnalyticsRelationMeta, which exists from GStreamer 1.24. In a build without
// the analytics library, these functions do nothing.
#pragma once

#include <span>

#include "meta/boxes.h"

namespace cudafx::gst {

// GStreamer 1.28.0 to 1.28.2 lose all detections whenever a buffer is copied, which would leave
// their subjects unredacted. If the running library has that bug, this repairs it for the whole
// process.
void repair_analytics_copying();

bool is_analytics_meta(const GstMeta* meta);

void read_analytics_boxes(GstBuffer* buffer, std::vector<Box>& boxes);

// Copies the analytics results of `from` to `to`, with the detections and masks at the positions
// given in `moved`. Other results that have a position are transformed by `scale`, or dropped if
// that is null.
void move_analytics(GstBuffer* from, std::span<const Box> moved, GstVideoMetaTransform* scale,
                    GstBuffer* to);

}  // namespace cudafx::gst
