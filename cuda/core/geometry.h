#pragma once

#include <cmath>
#include <optional>
#include <ostream>

#include "core/portable.h"

namespace cudafx {

// The longest side of any frame. Index arithmetic relies on it to fit 32 bits.
inline constexpr int kMaxSide = 16384;

// How far any edge of a box may be from the origin. A sum of several such values still fits an int.
inline constexpr int kMaxCoordinate = 1 << 28;

struct Size {
  int width = 0;
  int height = 0;

  constexpr bool empty() const { return width <= 0 || height <= 0; }
  bool operator==(const Size&) const = default;
};

struct Point {
  double x = 0;
  double y = 0;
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
    return between(max(x, other.x), max(y, other.y), min(right(), other.right()),
                   min(bottom(), other.bottom()));
  }
  constexpr bool meets(const Rect& other) const { return !intersection(other).empty(); }
  constexpr bool contains(int column, int row) const {
    return (column >= x) & (column < right()) & (row >= y) & (row < bottom());  // & avoids branches
  }
  // Returns the bounding box of both rectangles.
  constexpr Rect joined(const Rect& other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return between(min(x, other.x), min(y, other.y), max(right(), other.right()),
                   max(bottom(), other.bottom()));
  }
  constexpr Rect moved(int across, int down) const { return {x + across, y + down, width, height}; }
  constexpr Rect grown(Size by) const {
    return {x - by.width, y - by.height, width + 2 * by.width, height + 2 * by.height};
  }
  // Rounds the edges outward to multiples of `block`, whose sides are powers of two.
  constexpr Rect widened_to(Size block) const {
    return between(x & -block.width, y & -block.height, (right() + block.width - 1) & -block.width,
                   (bottom() + block.height - 1) & -block.height);
  }
  auto operator<=>(const Rect&) const = default;
};

// Rounds outward, and clamps arbitrary coordinates to kMaxCoordinate, so that sums can't overflow.
inline Rect bounded_rect(double x, double y, double width, double height) {
  if (!(width > 0 && height > 0)) return {};
  const auto bounded = [](double edge) {
    return static_cast<int>(clamp<double>(edge, -kMaxCoordinate, kMaxCoordinate));
  };
  constexpr double kSlack = 1e-6;  // so that 0.1 * 30 doesn't round out to 4
  return Rect::between(bounded(std::floor(x + kSlack)), bounded(std::floor(y + kSlack)),
                       bounded(std::ceil(x + width - kSlack)),
                       bounded(std::ceil(y + height - kSlack)));
}

// A rectangle whose edges may lie within pixels.
struct Window {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  static Window of(const Rect& rect) {
    return {1.0 * rect.x, 1.0 * rect.y, 1.0 * rect.width, 1.0 * rect.height};
  }
  bool operator==(const Window&) const = default;
};

// Any rotation by quarter turns, or mirroring. The flips are applied first, and then the transpose.
struct Orientation {
  bool flips_x = false;
  bool flips_y = false;
  bool transposes = false;

  constexpr Size turned(Size size) const {
    return transposes ? Size{size.height, size.width} : size;
  }
  bool operator==(const Orientation&) const = default;
};

inline constexpr int kNoView = -1;

// A rectangle of one input view, and where it goes in the output.
struct Placement {
  int view = 0;  // kNoView makes `to` black
  Rect from;
  Rect to;
  Orientation orientation{};
  std::optional<Window> window{};  // the part of `from` that shows, if not all does

  Window shown() const { return window.value_or(Window::of(from)); }
  bool operator==(const Placement&) const = default;
};

// How many pictures a frame holds: one, or the two eyes of stereo.
enum class Packing : uint8_t { Mono, SideBySide, TopBottom };

constexpr int eye_count(Packing packing) {
  return packing == Packing::Mono ? 1 : 2;
}

// At an odd size, the middle column or row belongs to the first eye.
constexpr Rect eye_rect(Size frame, Packing packing, int eye) {
  const Size first{ceil_div(frame.width, packing == Packing::SideBySide ? 2 : 1),
                   ceil_div(frame.height, packing == Packing::TopBottom ? 2 : 1)};
  if (eye == 0) return Rect::of(first);
  return packing == Packing::SideBySide ? Rect::between(first.width, 0, frame.width, frame.height)
                                        : Rect::between(0, first.height, frame.width, frame.height);
}

inline std::ostream& operator<<(std::ostream& out, Size size) {
  return out << size.width << 'x' << size.height;
}

}  // namespace cudafx
