// The pixels of shapes that aren't rectangles.
#pragma once

#include "core/coverage.h"
#include "core/device.h"

namespace cudafx {

// Appends, row by row, the pixels within `limits` whose centres are in the ellipse that fits `box`.
void add_ellipse(std::vector<Rect>& parts, const Rect& box, const Rect& limits);

Rect bounds_of(std::span<const Point> corners);

// Every pixel of the frame that the polygon's outline passes through or winds around. Whole
// coordinates are the corners of pixels.
Coverage polygon_coverage(std::span<const Point> corners, Size frame, const CancelFlag& cancelled);

}  // namespace cudafx
