// Text and logos that travel beside the picture, as GstVideoOverlayCompositionMeta.
#pragma once

#include <span>

#include "runtime/handles.h"
#include "runtime/plan.h"

namespace cudafx::gst {

bool has_overlays(GstBuffer* buffer);
// Returns the buffer's overlay rectangles in z-order, lowest first.
std::vector<GstVideoOverlayRectangle*> overlays_of(GstBuffer* buffer);
void remove_overlays(GstBuffer* buffer);

Rect place_of(GstVideoOverlayRectangle* overlay);
// Returns the format and size of an overlay rectangle's pixels.
VideoCaps video_of(GstBuffer* pixels);

// Maps the inputs' overlays to the output. GStreamer's own transform function can only scale them,
// and only from version 1.24.12.
void move_overlays(const CoordinateMap& map, std::span<const BufferPtr> inputs, int views_per_input,
                   GstBuffer* output, Size frame);

}  // namespace cudafx::gst
