// Caps: queries stay permissive, and whatever doesn't suit is refused, with its reason, when the
// caps arrive.
#pragma once

#include "runtime/memory_caps.h"
#include "transform/filter.h"

namespace cudafx::gst {

// What the opposite pad can carry, within `limits`, if the pad of `direction` carries `caps`.
CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory);

struct Negotiated {
  CapsPtr caps;
  Plan plan;
};

// Chooses the output that loses least from what downstream allows, for a plan that has only its
// input and views.
Negotiated choose_output(const Filter& filter, const Plan& start, const GstCaps* allowed,
                         bool with_cuda_memory);

}  // namespace cudafx::gst
