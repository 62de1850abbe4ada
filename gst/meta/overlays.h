// Text and logos that travel beside the picture, as GstVideoOverlayCompositionMeta.
#pragma once

#include <span>

#include "runtime/handles.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// By hand, because GStreamer's own transform can only scale, and only from 1.24.12.
void move_overlays(const Plan& plan, std::span<const BufferPtr> inputs, GstBuffer* output);

// The buffer with its overlays drawn into each view, on the CPU, and removed.
BufferPtr with_overlays_drawn(const Plan& plan, BufferPtr buffer);

}  // namespace cudafx::gst
