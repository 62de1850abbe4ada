#include "redact/shapes.h"

#include <algorithm>

namespace cudafx {
namespace {

// A coordinate this close to a pixel's edge lies on it, so that rounding covers no extra pixel.
constexpr double kSlack = 1e-6;

// Where a polygon's edge crosses the middle of a row, and whether it goes down (1) or up (-1).
struct Crossing {
  double x;
  int winding;
};

}  // namespace

std::vector<Rect> ellipse_rows(const Rect& box, const Rect& limits) {
  std::vector<Rect> rows;
  const Rect inside = box.intersection(limits);
  for (int y = inside.y; y < inside.bottom(); ++y)
    rows.push_back(ellipse_row(box, y).intersection(inside));
  return rows;
}

Rect bounds_of(std::span<const Point> corners) {
  const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  return bounded_rect(left.x, top.y, right.x - left.x, bottom.y - top.y);
}

Coverage polygon_coverage(std::span<const Point> corners, Size frame, const CancelFlag& cancelled) {
  const auto bounded = [&](double x) { return static_cast<int>(clamp<double>(x, 0, frame.width)); };
  const Rect inside = bounds_of(corners).intersection(Rect::of(frame));
  std::vector<Rect> rects;
  std::vector<Crossing> crossings;
  for (int y = inside.y; y < inside.bottom(); ++y) {
    throw_if(cancelled);
    std::vector<Rect> row;
    const auto cover = [&](double a, double b) {
      row.push_back(Rect::between(bounded(min(a, b) + kSlack), y,
                                  bounded(std::ceil(max(a, b) - kSlack)), y + 1));
    };

    // First come the pixels that the edges pass through.
    crossings.clear();
    Point from = corners.back();
    for (const Point& to : corners) {
      const double top = min(from.y, to.y);
      const double bottom = max(from.y, to.y);
      const auto x_at = [&](double at) {
        return std::lerp(from.x, to.x, (clamp(at, top, bottom) - from.y) / (to.y - from.y));
      };
      if (bottom > y + kSlack && top < y + 1 - kSlack)
        top == bottom ? cover(from.x, to.x) : cover(x_at(y), x_at(y + 1));
      if (top <= y + 0.5 && bottom > y + 0.5)
        crossings.push_back({x_at(y + 0.5), from.y < to.y ? 1 : -1});
      from = to;
    }

    // Any other pixel is wholly inside or outside, which the non-zero winding rule decides.
    std::ranges::sort(crossings, {}, &Crossing::x);
    int winding = 0;
    for (size_t i = 0; i + 1 < crossings.size(); ++i) {
      winding += crossings[i].winding;
      if (winding != 0) cover(crossings[i].x, crossings[i + 1].x);
    }
    std::ranges::copy(Coverage(std::move(row)).rects(), std::back_inserter(rects));
  }
  return Coverage(std::move(rects));
}

}  // namespace cudafx
