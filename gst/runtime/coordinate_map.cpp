#include "runtime/coordinate_map.h"

#include <algorithm>

namespace cudafx::gst {
namespace {

// Each goes by way of the offset from the corner where the output begins.

Point image_in(const Placement& part, Point point) {
  const auto [flips_x, flips_y, transposes] = part.orientation;
  const Window from = part.shown();
  const Size to = part.orientation.turned(part.to.size());
  const double x =
      (flips_x ? from.x + from.width - point.x : point.x - from.x) * to.width / from.width;
  const double y =
      (flips_y ? from.y + from.height - point.y : point.y - from.y) * to.height / from.height;
  return {part.to.x + (transposes ? y : x), part.to.y + (transposes ? x : y)};
}

Point source_in(const Placement& part, Point point) {
  const auto [flips_x, flips_y, transposes] = part.orientation;
  const Window from = part.shown();
  const Size to = part.orientation.turned(part.to.size());
  const Point offset{point.x - part.to.x, point.y - part.to.y};
  const double x = (transposes ? offset.y : offset.x) * from.width / to.width;
  const double y = (transposes ? offset.x : offset.y) * from.height / to.height;
  return {from.x + (flips_x ? from.width - x : x), from.y + (flips_y ? from.height - y : y)};
}

}  // namespace

std::vector<Rect> CoordinateMap::images_of(const Rect& rect, int first_view, int end_view) const {
  if (parts.empty()) return {rect};
  std::vector<Rect> images;
  for (const Placement& part : parts) {
    const Window shown = part.shown();
    const Rect bounds = bounded_rect(shown.x, shown.y, shown.width, shown.height);
    if (part.view < first_view || part.view >= end_view || rect.intersection(bounds).empty())
      continue;
    const Point first = image_in(part, {1.0 * rect.x, 1.0 * rect.y});
    const Point last = image_in(part, {1.0 * rect.right(), 1.0 * rect.bottom()});
    images.push_back(bounded_rect(lesser(first.x, last.x), lesser(first.y, last.y),
                                  std::abs(last.x - first.x), std::abs(last.y - first.y)));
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
  const Placement& part = *std::ranges::min_element(parts, {}, distance);
  return part.view == kNoView ? point : source_in(part, point);
}

}  // namespace cudafx::gst
