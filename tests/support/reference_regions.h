// Which pixels a region has, asked of each pixel alone.
#pragma once

#include <source_location>

#include "support/picture.h"

namespace cudafx::test {

class Pixels {
 public:
  explicit Pixels(Size size) : size_(size), set_(static_cast<size_t>(size.width) * size.height) {}

  bool has(int x, int y) const {
    return Rect::of(size_).contains(x, y) && set_[y * size_.width + x];
  }
  bool has_any(const Rect& rect) const;

  void add(const std::function<bool(int x, int y)>& is_in);
  void add_box(const Rect& box, bool as_ellipse = false);
  // Those that an edge passes through, and those that it winds around.
  void add_polygon(const std::vector<Point>& corners);

  // Out to the pixels that share chroma samples with them.
  Pixels widened(const Picture& picture, bool interlaced = false) const;
  Pixels inverted() const;

  // From the nearest pixel of `rect` to the nearest of these, or `limit` if that is less.
  double distance(const Rect& rect, int limit) const;

 private:
  Size size_;
  std::vector<bool> set_;
};

// The pixels that a sample stands for.
Rect pixels_under(const Picture& picture, int component, int x, int y);

// Of a GRAY8 picture: throws unless it is black in just those pixels.
void check_black_in(const Picture& picture, const Pixels& pixels,
                    std::source_location where = std::source_location::current());

}  // namespace cudafx::test
