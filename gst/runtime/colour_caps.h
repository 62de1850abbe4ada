// The fields of caps that say what samples mean: format, colorimetry and chroma site.
#pragma once

#include "runtime/video.h"

namespace cudafx::gst {

// The input's colorimetry, with the matrix and range that suit another colour model.
GstVideoColorimetry colorimetry_as(Model model, const Video& in);

// Spells out the input's colorimetry and chroma site. Downstream guesses what is left out from the
// size, and would guess anew after a resize.
void carry_colour(const Video& in, GstStructure* out);

// Fixes all three fields as near to the input as `out` allows, and adds HDR's where they still
// hold. Returns how much that loses: 0 if nothing changes.
int choose_colour(const Video& in, GstStructure* out);

}  // namespace cudafx::gst
