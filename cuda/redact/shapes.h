// Rasterises ellipses and polygons.
#pragma once

#include "core/coverage.h"
#include "core/device.h"

namespace cudafx {

// The pixels of row `y`, which meets `box`, whose centres are in the ellipse inscribed in the box.
CUDAFX_PORTABLE Rect ellipse_row(const Rect& box, int y) {
  // The row's distance from the centre, in half pixels, and the ellipse's width there.
  const double height = box.height;
  const double down = 2.0 * (y - box.y) + 1 - height;
  const int chord =
      static_cast<int>(box.width * std::sqrt((height - down) * (height + down)) / height);
  const int inset = (box.width - chord) / 2;
  return Rect::between(box.x + inset, y, box.right() - inset, y + 1);
}

// All those rows, as far as they lie within `limits`.
std::vector<Rect> ellipse_rows(const Rect& box, const Rect& limits);

Rect bounds_of(std::span<const Point> corners);

// Every pixel of the frame that the polygon's outline passes through or winds around. Whole
// coordinates are the corners of pixels.
Coverage polygon_coverage(std::span<const Point> corners, Size frame, const CancelFlag& cancelled);

}  // namespace cudafx
