// The fields of caps that say what samples mean: format, colorimetry and chroma site.
#pragma once

#include "runtime/video.h"

namespace cudafx::gst {

std::string nick_of(GType enumeration, int value);

// In words. The SDR transfers are close enough to count as one, and so are the primaries of SD and
// HD.
std::string light_of(const GstVideoColorimetry& colorimetry);

// The input's colorimetry, with the matrix and range that suit another colour model.
GstVideoColorimetry colorimetry_as(Model model, const Video& in);

// Spells out the input's colorimetry and chroma site. Downstream guesses what is left out from the
// size, and would guess anew after a resize.
void carry_colour(const Video& in, GstStructure* out);

// Fixes all three fields as near to the input as `out` allows. Returns how much that loses: 0 if
// nothing changes. Throws if it would take a conversion of light.
int choose_colour(const Video& in, GstStructure* out);

}  // namespace cudafx::gst
