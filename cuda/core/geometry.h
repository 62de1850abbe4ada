#pragma once

#include <ostream>

#include "core/portable.h"

namespace cudafx {

// The longest side of any frame. Index arithmetic relies on it to fit 32 bits.
inline constexpr int kMaxSide = 16384;

struct Size {
  int width = 0;
  int height = 0;

  constexpr bool empty() const { return width <= 0 || height <= 0; }
  bool operator==(const Size&) const = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  static constexpr Rect between(int left, int top, int right, int bottom) {
    return {left, top, right - left, bottom - top};
  }
  static constexpr Rect of(Size size) { return {0, 0, size.width, size.height}; }

  constexpr int right() const { return x + width; }
  constexpr int bottom() const { return y + height; }
  constexpr Size size() const { return {width, height}; }
  constexpr bool empty() const { return size().empty(); }

  constexpr Rect intersection(const Rect& other) const {
    return between(greater(x, other.x), greater(y, other.y), lesser(right(), other.right()),
                   lesser(bottom(), other.bottom()));
  }
  bool operator==(const Rect&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, Size size) {
  return out << size.width << 'x' << size.height;
}

}  // namespace cudafx
