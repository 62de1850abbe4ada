#include "runtime/coordinate_map.h"

#include <algorithm>

namespace cudafx::gst {

std::vector<Rect> CoordinateMap::images_of(const Rect& rect, int first_view, int end_view) const {
  if (parts.empty()) return {rect};
  std::vector<Rect> images;
  for (const auto& [view, from, to] : parts) {
    if (view < first_view || view >= end_view || rect.intersection(from).empty()) continue;
    const double across = static_cast<double>(to.width) / from.width;
    const double down = static_cast<double>(to.height) / from.height;
    images.push_back(bounded_rect(to.x + (rect.x - from.x) * across,
                                  to.y + (rect.y - from.y) * down, rect.width * across,
                                  rect.height * down));
  }
  return images;
}

Point CoordinateMap::source_of(Point point) const {
  if (parts.empty()) return point;
  // A pointer that is dragged off the picture goes on in the part that it is nearest to.
  const auto distance = [&](const Placement& part) {
    const auto outside = [](double at, double begin, double end) {
      return std::abs(std::floor(at) - clamp(std::floor(at), begin, end - 1));
    };
    return outside(point.x, part.to.x, part.to.right()) +
           outside(point.y, part.to.y, part.to.bottom());
  };
  const auto& [view, from, to] = *std::ranges::min_element(parts, {}, distance);
  if (view == kNoView) return point;
  return {from.x + (point.x - to.x) * from.width / to.width,
          from.y + (point.y - to.y) * from.height / to.height};
}

}  // namespace cudafx::gst
