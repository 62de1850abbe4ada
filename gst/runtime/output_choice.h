// Choosing among the outputs that downstream allows.
#pragma once

#include "runtime/memory_caps.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// Fixes the fields that an element chooses, and completes the plan. Or throws why it can't.
using Negotiate = std::function<void(Plan&, GstStructure*)>;

struct Negotiated {
  CapsPtr caps;
  Plan plan;
};

// Chooses the output that loses least from what downstream allows, for a plan that has only its
// input and views.
Negotiated choose_output(const Negotiate& negotiate, const Plan& start, const GstCaps* allowed,
                         bool with_cuda_memory);

}  // namespace cudafx::gst
