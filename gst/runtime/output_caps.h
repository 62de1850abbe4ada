// Chooses the output caps among those that downstream allows.
#pragma once

#include "runtime/memory_caps.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// Fixates the fields that an element chooses and completes the plan, or throws the reason why it
// can't.
using Negotiate = std::function<void(Plan&, GstStructure*)>;

struct Negotiated {
  CapsPtr caps;
  Plan plan;
};

// Negotiates each allowed structure, and returns the one that loses the least quality. Only `in`
// and `views` are set in `start`. If every structure is refused, this throws the first refusal.
Negotiated choose_output(const Negotiate& negotiate, const Plan& start, const GstCaps* allowed,
                         bool with_cuda_memory);

}  // namespace cudafx::gst
