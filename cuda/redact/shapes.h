// Rasterises ellipses and polygons.
#pragma once

#include "core/coverage.h"
#include "core/device.h"

namespace cudafx {

// The pixels within `limits` whose centres are in the ellipse inscribed in `box`, a row at a time.
std::vector<Rect> ellipse_rows(const Rect& box, const Rect& limits);

Rect bounds_of(std::span<const Point> corners);

// Every pixel of the frame that the polygon's outline passes through or winds around. Whole
// coordinates are the corners of pixels.
Coverage polygon_coverage(std::span<const Point> corners, Size frame, const CancelFlag& cancelled);

namespace detail::redact {

// Returns the same pixels in rectangles that overlap less, and so are cheaper to make a Coverage
// of. It looks for trails: many consecutive parts with some pixels in common, such as a held box
// leaves as it moves. The parts lie within a frame.
std::vector<Rect> flatten_trails(std::span<const Rect> parts);

}  // namespace detail::redact

}  // namespace cudafx
