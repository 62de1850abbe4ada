// What a stream's code values mean.
#pragma once

#include <array>

#include "picture/format.h"

namespace cudafx {

struct Colorimetry {
  double kr = 0.2126;  // the luma weights of red and blue
  double kb = 0.0722;
  bool full_range = true;
};

// The code for a value of 0, and the codes that a step of 1 spans.
struct Levels {
  double zero;
  double span;
};

// Of luma, and of R, G and B.
constexpr Levels luma_levels(bool full_range, int depth) {
  const double scale = 1 << (depth - 8);
  return full_range ? Levels{0, 256 * scale - 1} : Levels{16 * scale, 219 * scale};
}

constexpr Levels chroma_levels(bool full_range, int depth) {
  const double scale = 1 << (depth - 8);
  return {128 * scale, full_range ? 256 * scale - 1 : 224 * scale};
}

// Rows Y, U and V by columns R, G and B.
constexpr std::array<std::array<double, 3>, 3> yuv_matrix(const Colorimetry& colorimetry) {
  const double kr = colorimetry.kr;
  const double kb = colorimetry.kb;
  const double kg = 1 - kr - kb;
  return {{{kr, kg, kb},
           {-kr / (2 - 2 * kb), -kg / (2 - 2 * kb), 0.5},
           {0.5, -kg / (2 - 2 * kr), -kb / (2 - 2 * kr)}}};
}

}  // namespace cudafx
