// The pixels of shapes that aren't rectangles.
#pragma once

#include "core/coverage.h"
#include "core/device.h"

namespace cudafx {

// The pixels within `limits` whose centres are in the ellipse that fits `box`.
std::vector<Rect> ellipse_rows(const Rect& box, const Rect& limits);

// The same pixels with less overlap, where many parts in turn share one, as a box does that is held
// while it moves. The parts lie within a frame.
std::vector<Rect> with_piles_flattened(std::span<const Rect> parts);

Rect bounds_of(std::span<const Point> corners);

// Every pixel of the frame that the polygon's outline passes through or winds around. Whole
// coordinates are the corners of pixels.
Coverage polygon_coverage(std::span<const Point> corners, Size frame, const CancelFlag& cancelled);

}  // namespace cudafx
