#include "redact/shapes.h"

#include <algorithm>
#include <numeric>

#include "redact/tuning.h"

namespace cudafx {
namespace {

// A coordinate this close to a pixel's edge lies on it, so that rounding covers no extra pixel.
constexpr double kSlack = 1e-6;

// Where a polygon's edge crosses the middle of a row, and whether it goes down (1) or up (-1).
struct Crossing {
  double x;
  int winding;
};

struct Run {
  int left;
  int right;

  bool operator==(const Run&) const = default;
};

constexpr auto kHull = [](const Run& a, const Run& b) {
  return Run{min(a.left, b.left), max(a.right, b.right)};
};

// Appends the union of parts that all contain `core`. That union has one run in each row, and the
// runs only widen toward the core. So each part is entered in its top and bottom rows alone, and a
// scan from either end fills in the rest. The core's rows are all alike, and share one entry.
void add_trail(std::vector<Rect>& flat, std::span<const Rect> trail, const Rect& core) {
  int above = 0;
  int below = 0;
  for (const Rect& part : trail) {
    above = max(above, core.y - part.y);
    below = max(below, part.bottom() - core.bottom());
  }
  const int count = above + 1 + below;
  std::vector<Run> rows(count, {core.x, core.right()});
  const auto middle = rows.begin() + above;
  for (const Rect& part : trail) {
    for (const int row : {part.y - core.y, part.bottom() - core.bottom()})
      middle[row] = kHull(middle[row], {part.x, part.right()});
  }
  std::partial_sum(rows.begin(), middle + 1, rows.begin(), kHull);
  std::partial_sum(rows.rbegin(), std::reverse_iterator(middle), rows.rbegin(), kHull);
  const auto top_of = [&](int row) {
    return core.y + row - above + (row > above ? core.height - 1 : 0);
  };
  for (int row = 0; row < count;) {
    const int first = row;
    const Run run = rows[row];
    while (row < count && rows[row] == run) ++row;
    flat.push_back(Rect::between(run.left, top_of(first), run.right, top_of(row)));
  }
}

}  // namespace

std::vector<Rect> ellipse_rows(const Rect& box, const Rect& limits) {
  std::vector<Rect> rows;
  const Rect inside = box.intersection(limits);
  const double height = box.height;
  for (int y = inside.y; y < inside.bottom(); ++y) {
    // The row's distance from the centre, in half pixels, and the ellipse's width there.
    const double down = 2.0 * (y - box.y) + 1 - height;
    const int chord =
        static_cast<int>(box.width * std::sqrt((height - down) * (height + down)) / height);
    const int inset = (box.width - chord) / 2;
    rows.push_back(
        Rect::between(box.x + inset, y, box.right() - inset, y + 1).intersection(inside));
  }
  return rows;
}

std::vector<Rect> detail::redact::flatten_trails(std::span<const Rect> parts) {
  std::vector<Rect> flat;
  flat.reserve(2 * parts.size());
  for (size_t count = 0; !parts.empty(); parts = parts.subspan(count)) {
    Rect core = parts[0];
    for (count = 1; count < parts.size() && core.meets(parts[count]); ++count)
      core = core.intersection(parts[count]);
    if (count >= tuning::kMinTrailLength) {
      add_trail(flat, parts.first(count), core);
    } else {
      std::ranges::copy(parts.first(count), std::back_inserter(flat));
    }
  }
  return flat;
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
