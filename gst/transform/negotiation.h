// Caps queries are answered permissively. Caps that don't suit the settings are refused when they
// arrive, because only then can an error message give the reason.
#pragma once

#include "runtime/output_caps.h"
#include "transform/filter.h"

namespace cudafx::gst {

// Returns the caps within `limits` that the opposite pad can carry if the pad of `direction`
// carries `caps`.
CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory, bool ends_overlays);

}  // namespace cudafx::gst
