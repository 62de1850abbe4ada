// Sets of pixels, stored as y-x banded rectangles like the regions of X11 and pixman:
//
//       ####            [0]          The rectangles of a band span the same rows, are sorted from
//       ####   ##       [1] [2]      left to right, and don't touch. The bands are sorted from top
//         #######         [3]        to bottom.
//
// So the size of a set follows its outline, however many shapes it was made of, and one binary
// search finds any pixel.
#pragma once

#include <span>
#include <vector>

#include "core/geometry.h"

namespace cudafx {

// A set that someone else owns, in the memory of either back end.
struct CoverageView {
  const Rect* rects = nullptr;
  int count = 0;

  // The index of the rectangle that holds this pixel, or else of the next one in reading order.
  constexpr int first_from(int x, int y) const {
    return partition_point(count, [&](int i) {
      return rects[i].y <= y && (rects[i].bottom() <= y || rects[i].right() <= x);
    });
  }

  constexpr bool contains(int x, int y) const {
    const int i = first_from(x, y);
    return i < count && rects[i].contains(x, y);
  }

  // Calls `work(begin, end)` for each run of the set in row `y`, from `begin` to `end`.
  template <class Work>
  constexpr void for_each_run(int y, int begin, int end, const Work& work) const {
    for (int i = first_from(begin, y); i < count && rects[i].y <= y && rects[i].x < end; ++i)
      work(max(rects[i].x, begin), min(rects[i].right(), end));
  }
};

class Coverage {
 public:
  Coverage() = default;
  // The union of the parts, which may overlap and come in any order.
  explicit Coverage(std::vector<Rect> parts);

  CoverageView view() const { return {rects_.data(), static_cast<int>(rects_.size())}; }
  std::span<const Rect> rects() const { return rects_; }
  bool empty() const { return rects_.empty(); }
  const Rect& bounds() const { return bounds_; }
  bool contains(const Rect& rect) const;

  // The union of `change(rect)` over all rectangles.
  template <class Change>
  Coverage mapped(const Change& change) const {
    std::vector<Rect> parts = rects_;
    for (Rect& part : parts) part = change(part);
    return Coverage(std::move(parts));
  }

  // The part of the set in `limits`. It reads only the bands that meet them.
  Coverage within(const Rect& limits) const;
  // The set dilated by so many columns to the left and right, and rows above and below.
  Coverage grown(Size by) const;
  // The set under the scaling and translation that take `from` to `to`, rounded outward.
  Coverage stretched(const Rect& from, const Rect& to) const;
  // The pixels of `limits` that aren't in the set.
  Coverage inverted(const Rect& limits) const;
  // The set less the union of `parts`.
  Coverage without(std::vector<Rect> parts) const;

 private:
  std::vector<Rect> rects_;
  Rect bounds_;
};

}  // namespace cudafx
