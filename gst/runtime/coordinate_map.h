// Where an element puts the parts of its input. Boxes and overlays follow it, and navigation goes
// back along it.
#pragma once

#include <vector>

#include "core/geometry.h"

namespace cudafx::gst {

struct CoordinateMap {
  std::vector<Placement> parts;  // with none, every pixel stays where it is

  // One rectangle for each part that shows any of `rect`, of the views from `first_view` up to
  // `end_view`. They are rounded outward and not clipped: the ellipse in a clipped box is another.
  std::vector<Rect> images_of(const Rect& rect, int first_view, int end_view) const;

  Point source_of(Point point) const;

  // All parts have the same.
  Orientation orientation() const {
    return parts.empty() ? Orientation{} : parts.front().orientation;
  }
};

}  // namespace cudafx::gst
