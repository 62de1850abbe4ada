// Interlacing in cudavideomixer. Each output field is composed of the same field of every layer, so
// all layers must have the same field order.
#pragma once

#include "elements/mixer/input.h"

namespace cudafx::gst {

// Returns the interlace-mode and field-order that the caps on the mixer's pads allow on `pad`.
// Until a pad has caps, downstream decides. Any thread may call this.
CapsPtr interlacing_of_mix(GstElement* mixer, GstPad* pad);

// Returns the interlacing flags for the output buffer. Throws if the inputs differ in field order.
guint field_flags_of_mix(std::span<const PadState> inputs);

}  // namespace cudafx::gst
