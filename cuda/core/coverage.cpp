#include "core/coverage.h"

#include <algorithm>
#include <climits>
#include <functional>

namespace cudafx {
namespace {

// Appends the band from `top` to `bottom` that `parts` cover. They are sorted by their left edges.
void add_band(std::vector<Rect>& rects, std::span<const Rect> parts, int top, int bottom) {
  int left = parts.front().x;
  int right = left;
  for (const Rect& part : parts) {
    if (part.x > right) {
      rects.push_back(Rect::between(left, top, right, bottom));
      left = part.x;
    }
    right = max(right, part.right());
  }
  rects.push_back(Rect::between(left, top, right, bottom));
}

bool continues(const Rect& upper, const Rect& lower) {
  return upper.x == lower.x && upper.width == lower.width && upper.bottom() == lower.y;
}

// If the lower band just continues the upper, this extends the upper over it and returns true.
bool coalesce(std::span<Rect> upper, std::span<const Rect> lower) {
  if (!std::ranges::equal(upper, lower, continues)) return false;
  for (Rect& rect : upper) rect.height += lower.front().height;
  return true;
}

}  // namespace

// A line sweeps down the parts, and makes a band between each top or bottom edge and the next.
Coverage::Coverage(std::vector<Rect> parts) {
  std::erase_if(parts, std::mem_fn(&Rect::empty));
  for (const Rect& part : parts) bounds_ = bounds_.joined(part);
  // Most shapes come as one rectangle below another, and so are banded already.
  const auto is_no_new_band = [](const Rect& a, const Rect& b) {
    return b.y < a.bottom() || continues(a, b);
  };
  if (std::ranges::adjacent_find(parts, is_no_new_band) == parts.end()) {
    rects_ = std::move(parts);
    return;
  }
  std::ranges::sort(parts, {}, [](const Rect& part) { return (int64_t{part.y} << 32) + part.x; });

  std::vector<Rect> open;  // the parts that the line crosses, from left to right
  std::vector<Rect> merged;
  for (std::vector<Rect>* list : {&open, &merged, &rects_}) list->reserve(2 * parts.size());
  auto next = parts.begin();
  size_t last_band = 0;
  for (int top = 0; next != parts.end() || !open.empty();) {
    if (open.empty()) top = next->y;
    const auto first = next;
    while (next != parts.end() && next->y == top) ++next;
    if (first != next) {
      merged.clear();
      std::ranges::merge(open, std::span(first, next), std::back_inserter(merged), {}, &Rect::x,
                         &Rect::x);
      open.swap(merged);
    }
    int bottom = next != parts.end() ? next->y : INT_MAX;
    for (const Rect& part : open) bottom = min(bottom, part.bottom());

    const size_t band = rects_.size();
    add_band(rects_, open, top, bottom);
    const std::span all(rects_);
    if (coalesce(all.subspan(last_band, band - last_band), all.subspan(band))) {
      rects_.resize(band);
    } else {
      last_band = band;
    }
    top = bottom;
    std::erase_if(open, [top](const Rect& part) { return part.bottom() == top; });
  }
}

Coverage Coverage::within(const Rect& limits) const {
  std::vector<Rect> parts;
  for (const Rect& rect : rects().subspan(view().first_from(limits.x, limits.y))) {
    if (rect.y >= limits.bottom()) break;
    if (rect.meets(limits)) parts.push_back(rect.intersection(limits));
  }
  return Coverage(std::move(parts));
}

bool Coverage::contains(const Rect& rect) const {
  for (int y = rect.y; y < rect.bottom();) {
    const int i = view().first_from(rect.x, y);
    if (i == view().count || !rects_[i].contains(rect.x, y) || rects_[i].right() < rect.right())
      return false;
    y = rects_[i].bottom();
  }
  return true;
}

// Dilating horizontally first joins runs, so that fewer rectangles overlap in the vertical step.
Coverage Coverage::grown(Size by) const {
  return mapped([&](const Rect& rect) { return rect.grown({by.width, 0}); })
      .mapped([&](const Rect& rect) { return rect.grown({0, by.height}); });
}

Coverage Coverage::stretched(const Rect& from, const Rect& to) const {
  const double across = static_cast<double>(to.width) / from.width;
  const double down = static_cast<double>(to.height) / from.height;
  return mapped([&](const Rect& rect) {
    return bounded_rect(to.x + (rect.x - from.x) * across, to.y + (rect.y - from.y) * down,
                        rect.width * across, rect.height * down);
  });
}

Coverage Coverage::inverted(const Rect& limits) const {
  std::vector<Rect> gaps;
  const auto add_gap = [&](int left, int top, int right, int bottom) {
    gaps.push_back(Rect::between(left, top, right, bottom).intersection(limits));
  };
  Rect last = Rect::between(limits.x, limits.y, limits.right(), limits.y);
  for (const Rect& rect : rects_) {
    const bool starts_band = rect.y != last.y || last.empty();
    if (starts_band) {
      add_gap(last.right(), last.y, limits.right(), last.bottom());
      add_gap(limits.x, last.bottom(), limits.right(), rect.y);
    }
    add_gap(starts_band ? limits.x : last.right(), rect.y, rect.x, rect.bottom());
    last = rect;
  }
  add_gap(last.right(), last.y, limits.right(), last.bottom());
  add_gap(limits.x, last.bottom(), limits.right(), limits.bottom());
  return Coverage(std::move(gaps));
}

Coverage Coverage::without(std::vector<Rect> parts) const {
  std::erase_if(parts, [this](const Rect& part) { return !part.meets(bounds_); });
  if (parts.empty()) return *this;
  std::ranges::copy(inverted(bounds_).rects_, std::back_inserter(parts));
  return Coverage(std::move(parts)).inverted(bounds_);
}

}  // namespace cudafx
