// Carries a frame's timestamps, flags and metadata over to a new buffer.
#pragma once

#include <span>

#include "runtime/handles.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// Overlays and captions come from all `inputs`, and everything else from the first. Boxes and masks
// are left to the BoxMover, unless the geometry is unchanged.
void move_metadata(const Plan& plan, std::span<const BufferPtr> inputs, GstBuffer* output);

void copy_captions(GstBuffer* from, GstBuffer* to);
void remove_metas(GstBuffer* buffer, GType api);

}  // namespace cudafx::gst
