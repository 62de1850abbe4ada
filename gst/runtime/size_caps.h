// Chooses an output size and pixel aspect ratio that preserve the display aspect ratio.
#pragma once

#include <functional>

#include "runtime/caps_fields.h"

namespace cudafx::gst {

inline constexpr const char* kPixelAspectRatio = "pixel-aspect-ratio";

struct SizeChoice {
  Size size;
  Fraction aspect;
  Size ideal;  // This is the size before it was clamped to downstream's ranges.
  // Downstream determined both sides, so the display aspect ratio may differ from the input's.
  bool is_size_forced = false;
};

// Scales the free side to match the one that downstream fixed. The result is even, and rounding
// never turns a reduction into an enlargement.
int scaled_side(int side, double scale);

// Chooses a size that `out` allows. If `out` fixes neither side, `preferred(widening)` is tried
// first, where the output's pixels are `widening` times as wide as the input's.
SizeChoice choose_size(Size from, Fraction aspect, const GstStructure* out,
                       const std::function<Size(double)>& preferred);

}  // namespace cudafx::gst
