// For suites that find out which pixels a redaction takes, by filling them in a flat picture.
#pragma once

#include "support/reference_regions.h"

namespace cudafx::test {

inline constexpr const char* kFill = "cudaredact style=fill margin=0 hold=0";

inline Picture grey(Size size) {
  return Picture::flat("GRAY8", size, {200});
}

inline Pixels pixels_of(Size size, const std::vector<Rect>& boxes) {
  Pixels pixels(size);
  for (const Rect& box : boxes) pixels.add_box(box);
  return pixels;
}

}  // namespace cudafx::test
