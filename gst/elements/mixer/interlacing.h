// The fields of a mix. Each is made of the same field of every layer, so the layers must agree on
// which of them comes first.
#pragma once

#include "elements/mixer/input.h"

namespace cudafx::gst {

// What the caps on the mixer's pads allow `pad` of interlace-mode and field-order. For any thread.
CapsPtr interlacing_of_mix(GstElement* mixer, GstPad* pad);

// The output buffer's flags. Throws if the feeds differ in their field order.
guint field_flags_of_mix(std::span<const Feed> feeds);

}  // namespace cudafx::gst
