#pragma once

#include "seamcarve/seamcarve.h"
#include "seamcarve/search.h"

namespace cudafx {

// Removes seams until the sheet is `target` long. Returns whether none crossed a protected pixel.
bool shorten(Device& device, Sheet& sheet, int target, const CarveParams& params,
             bool any_protected);

}  // namespace cudafx
