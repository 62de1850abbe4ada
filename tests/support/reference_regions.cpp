#include "support/reference_regions.h"

#include <numbers>

#include "support/check.h"

namespace cudafx::test {
namespace {

// Cuts the edge down to the inside of the pixel, a side at a time.
bool passes_through(Point from, Point to, int x, int y) {
  constexpr double kInset = 1e-7;
  double enters = 0;
  double leaves = 1;
  for (const auto& [start, end, low] : {std::tuple{from.x, to.x, x}, {from.y, to.y, y}}) {
    if (start == end) {
      if (start <= low + kInset || start >= low + 1 - kInset) return false;
      continue;
    }
    const double first = (low + kInset - start) / (end - start);
    const double second = (low + 1 - kInset - start) / (end - start);
    enters = max(enters, min(first, second));
    leaves = min(leaves, max(first, second));
  }
  return enters < leaves;
}

}  // namespace

bool Pixels::has_any(const Rect& rect) const {
  return distance(rect, 1) == 0;
}

void Pixels::add(const std::function<bool(int x, int y)>& is_in) {
  for (int y = 0; y < size_.height; ++y) {
    for (int x = 0; x < size_.width; ++x) {
      if (is_in(x, y)) set_[y * size_.width + x] = true;
    }
  }
}

void Pixels::add_box(const Rect& box, bool as_ellipse) {
  const Rect inside = box.intersection(Rect::of(size_));
  for (int y = inside.y; y < inside.bottom(); ++y) {
    for (int x = inside.x; x < inside.right(); ++x) {
      const double radius =
          std::hypot((x + 0.5 - box.x) * 2 / box.width - 1, (y + 0.5 - box.y) * 2 / box.height - 1);
      if (!as_ellipse || radius <= 1 + 1e-12) set_[y * size_.width + x] = true;
    }
  }
}

void Pixels::add_polygon(const std::vector<Point>& corners) {
  add([&](int x, int y) {
    const auto bearing = [&](Point at) { return std::atan2(at.y - y - 0.5, at.x - x - 0.5); };
    double turned = 0;
    Point from = corners.back();
    for (const Point& to : corners) {
      if (passes_through(from, to, x, y)) return true;
      turned += std::remainder(bearing(to) - bearing(from), 2 * std::numbers::pi);
      from = to;
    }
    return std::abs(turned) > 1;
  });
}

Pixels Pixels::widened(const Picture& picture, bool interlaced) const {
  Size block = pixels_under(picture, picture.components() > 1 ? 1 : 0, 0, 0).size();
  if (interlaced && block.height > 1) block.height *= 2;
  Pixels wide(size_);
  wide.add([&](int x, int y) { return has_any(Rect{x, y, 1, 1}.widened_to(block)); });
  return wide;
}

Pixels Pixels::inverted() const {
  Pixels others = *this;
  others.set_.flip();
  return others;
}

double Pixels::distance(const Rect& rect, int limit) const {
  double least = limit;
  for (int y = rect.y - limit; y < rect.bottom() + limit; ++y) {
    for (int x = rect.x - limit; x < rect.right() + limit; ++x) {
      if (!has(x, y)) continue;
      least = min(least, std::hypot(x - clamp(x, rect.x, rect.right() - 1),
                                    y - clamp(y, rect.y, rect.bottom() - 1)));
    }
  }
  return least;
}

Rect pixels_under(const Picture& picture, int component, int x, int y) {
  const Size block{1 << picture.x_shift(component), 1 << picture.y_shift(component)};
  return {x * block.width, y * block.height, block.width, block.height};
}

void check_black_in(const Picture& picture, const Pixels& pixels, std::source_location where) {
  for (int y = 0; y < picture.size().height; ++y) {
    for (int x = 0; x < picture.size().width; ++x) {
      if ((picture.at(0, x, y) == 0) != pixels.has(x, y))
        check({false, where}, x, ',', y, pixels.has(x, y) ? " shows" : " is hidden");
    }
  }
}

}  // namespace cudafx::test
