// The segmentation masks in a buffer's analytics metadata, which GStreamer has from 1.26 on.
#pragma once

#include "meta/boxes.h"

namespace cudafx::gst {

// Whether the GStreamer that this was built with has them.
bool has_segmentation();

// `boxes` are the buffer's own. Appends a box for each detection that a mask is related to, or for
// each of its classes, or else for the mask as a whole.
void read_masks(GstBuffer* buffer, std::vector<Box>& boxes);

// Adds the mask of such a box to a buffer that has analytics metadata, and returns its id there.
guint add_mask(GstBuffer* buffer, const Segment& segment);

}  // namespace cudafx::gst
