// Caps: queries stay permissive, and whatever doesn't suit is refused, with its reason, when the
// caps arrive.
#pragma once

#include "runtime/output_choice.h"
#include "transform/filter.h"

namespace cudafx::gst {

// What the opposite pad can carry, within `limits`, if the pad of `direction` carries `caps`.
CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory, bool ends_overlays);

}  // namespace cudafx::gst
