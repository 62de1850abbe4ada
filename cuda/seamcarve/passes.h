// The passes of the search: which seams each one looks for, and how many of them it removes.
#pragma once

#include "seamcarve/seamcarve.h"
#include "seamcarve/search.h"

namespace cudafx::detail::seamcarve {

// Removes seams until the image is `target` wide. Returns true if none of them crossed a protected
// pixel.
bool carve_to_width(Device& device, WorkImage& image, int target, const CarveParams& params,
                    bool any_protected);

}  // namespace cudafx::detail::seamcarve
