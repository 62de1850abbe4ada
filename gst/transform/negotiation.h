// Caps: queries stay permissive, and whatever doesn't suit is refused, with its reason, when the
// caps arrive.
#pragma once

#include <functional>
#include <span>

#include "runtime/handles.h"
#include "transform/filter.h"

namespace cudafx::gst {

using FormatList = std::span<const char* const>;
inline constexpr FormatList kAllFormats;  // that this GStreamer knows

// System memory for all of `formats`, and before it CUDA memory for those that it can hold. Then
// the same with the caps feature of overlays, if asked.
CapsPtr template_caps(FormatList formats, bool with_overlays);

// Each structure after `change`, in each kind of memory, within `limits`.
CapsPtr in_any_memory(const GstCaps* caps, const std::function<void(GstStructure*)>& change,
                      GstCaps* limits, bool with_cuda_memory);

// What the opposite pad can carry, within `limits`, if the pad of `direction` carries `caps`.
CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory);

// Spells out the input's colorimetry and chroma site. Downstream guesses what is left out from the
// size, and would guess anew after a resize.
void carry_colour(const Video& in, GstStructure* out);

// Whether the caps ask for CUDA memory by name, rather than by taking anything.
bool names_cuda_memory(const GstCaps* caps);

struct Negotiated {
  CapsPtr caps;
  Plan plan;
};

// Chooses the output from what downstream allows, for a plan that has only its input and views.
Negotiated choose_output(const Filter& filter, const Plan& start, const GstCaps* allowed,
                         bool with_cuda_memory);

}  // namespace cudafx::gst
