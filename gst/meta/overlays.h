// Text and logos that travel beside the picture, as GstVideoOverlayCompositionMeta.
#pragma once

#include <span>

#include "runtime/handles.h"
#include "runtime/plan.h"

namespace cudafx::gst {

bool has_overlays(GstBuffer* buffer);
// From the lowest up.
std::vector<GstVideoOverlayRectangle*> overlays_of(GstBuffer* buffer);
void remove_overlays(GstBuffer* buffer);

Rect place_of(GstVideoOverlayRectangle* overlay);
// What a rectangle's pixels are.
Video video_of(GstBuffer* pixels);

// By hand, because GStreamer's own transform can only scale, and only from 1.24.12.
void move_overlays(const Plan& plan, std::span<const BufferPtr> inputs, GstBuffer* output);

}  // namespace cudafx::gst
