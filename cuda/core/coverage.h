// Sets of pixels, as rectangles in bands:
//
//       ####            [0]          The rectangles of a band have the same rows, go from left to
//       ####   ##       [1] [2]      right, and don't touch. The bands go from top to bottom.
//         #######         [3]
//
// So a set costs as much as its outline, however many shapes it was made of, and one binary search
// finds any pixel.
#pragma once

#include <span>
#include <vector>

#include "core/geometry.h"

namespace cudafx {

// For reading a set on either back end.
struct CoverageView {
  const Rect* rects = nullptr;
  int count = 0;

  // The first rectangle that holds this pixel, or any after it in reading order.
  constexpr int first_from(int x, int y) const {
    return partition_point(count, [&](int i) {
      return rects[i].y <= y && (rects[i].bottom() <= y || rects[i].right() <= x);
    });
  }

  constexpr bool contains(int x, int y) const {
    const int i = first_from(x, y);
    return i < count && rects[i].contains(x, y);
  }

  // Calls `work(begin, end)` for each stretch of row `y` that is in the set, within those limits.
  template <class Work>
  constexpr void for_each_run(int y, int begin, int end, const Work& work) const {
    for (int i = first_from(begin, y); i < count && rects[i].y <= y && rects[i].x < end; ++i)
      work(max(rects[i].x, begin), min(rects[i].right(), end));
  }

  // Between the nearest two pixels of `from` and of the set, or `limit` squared if that is less.
  constexpr int squared_distance(const Rect& from, int limit) const {
    int least = limit * limit;
    const int start = first_from(from.x, from.y);
    for (int step = -1; step <= 1; step += 2) {
      for (int i = step < 0 ? start - 1 : start; i >= 0 && i < count; i += step) {
        const Rect shared = rects[i].intersection(from);
        const int across = max(1 - shared.width, 0);
        const int down = max(1 - shared.height, 0);
        if (down * down >= least) break;
        least = min(least, across * across + down * down);
      }
    }
    return least;
  }
};

class Coverage {
 public:
  Coverage() = default;
  // All the pixels of any of them.
  explicit Coverage(std::vector<Rect> parts);
  // What lies within those limits. It reads only the bands that meet them.
  Coverage(CoverageView whole, const Rect& limits);

  CoverageView view() const { return {rects_.data(), static_cast<int>(rects_.size())}; }
  std::span<const Rect> rects() const { return rects_; }
  bool empty() const { return rects_.empty(); }
  const Rect& bounds() const { return bounds_; }
  bool contains(const Rect& rect) const;

  // All the pixels of `change(rect)`, for each rectangle.
  template <class Change>
  Coverage mapped(const Change& change) const {
    std::vector<Rect> parts = rects_;
    for (Rect& part : parts) part = change(part);
    return Coverage(std::move(parts));
  }

  Coverage within(const Rect& limits) const { return {view(), limits}; }
  // By so many columns to the left and right, and rows above and below.
  Coverage grown(Size by) const;
  // With `from` moved and scaled to `to`. It rounds outward.
  Coverage stretched(const Rect& from, const Rect& to) const;
  Coverage inverted(const Rect& limits) const;
  Coverage without(std::vector<Rect> parts) const;

 private:
  std::vector<Rect> rects_;
  Rect bounds_;
};

}  // namespace cudafx
