// Choosing a size and a pixel aspect ratio that keep a picture's shape.
#pragma once

#include <functional>

#include "runtime/fields.h"

namespace cudafx::gst {

inline constexpr const char* kAspect = "pixel-aspect-ratio";

struct Sizing {
  Size size;
  Fraction aspect;
  Size ideal;  // before downstream's ranges
  bool is_dictated =
      false;  // downstream left no side to follow the other, so the shape may be lost
};

// The pixel aspect ratio that the caps allow.
Fraction nearest_aspect(const GstStructure* caps, Fraction wanted);

// The other side for one that downstream fixed: scaled, and even. Rounding alone never enlarges it.
int following_side(int side, double scale);

// What `out` allows. If it fixes neither side, `preferred(widening)` is tried first, where the
// output's pixels are `widening` times as wide as the input's.
Sizing choose_size(Size from, Fraction aspect, const GstStructure* out,
                   const std::function<Size(double)>& preferred);

}  // namespace cudafx::gst
