// The segmentation masks in a buffer's analytics metadata, which GStreamer has from 1.26 on.
#pragma once

#include "meta/boxes.h"

namespace cudafx::gst {

// Returns whether the plugin was built with support for them.
bool has_segmentation();

// `boxes` must hold the buffer's detections. For each mask, this appends a box for each detection
// that the mask is related to, or else for each of its classes, or else one for the whole mask.
void read_masks(GstBuffer* buffer, std::vector<Box>& boxes);

// Adds a mask to a buffer that already has analytics metadata, and returns the id of the new
// result.
guint add_mask(GstBuffer* buffer, const MaskRegion& mask_region);

}  // namespace cudafx::gst
