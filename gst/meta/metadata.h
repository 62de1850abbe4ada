// Carrying a frame's timestamps, flags and metadata over to a new buffer.
#pragma once

#include <span>

#include "meta/boxes.h"
#include "runtime/handles.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// Boxes, overlays and captions come from all of `inputs`, and everything else from the first.
// `boxes` are those of the inputs, which the filter has already moved if the geometry is warped.
void move_metadata(const Plan& plan, std::span<const BufferPtr> inputs, std::span<const Box> boxes,
                   GstBuffer* output);

// Only the boxes, analytics and overlays. `scale` is as for move_analytics().
void move_positions(const Plan& plan, std::span<const BufferPtr> inputs, std::span<const Box> boxes,
                    GstVideoMetaTransform* scale, GstBuffer* output);

// For an output that shows the same picture as the input.
void copy_metadata(const Video& video, const BufferPtr& input, GstBuffer* output);

void copy_captions(GstBuffer* from, GstBuffer* to);
void remove_metas(GstBuffer* buffer, GType api);

}  // namespace cudafx::gst
