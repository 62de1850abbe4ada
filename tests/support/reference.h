// What the elements should produce, straight from the definitions and in float64.
// These share no code with either back end.
#pragma once

#include <source_location>

#include "support/picture.h"

namespace cudafx::test {

struct Reference {
  std::function<std::vector<double>(int component, int y)> row;  // unrounded
  double tolerance = 1;
  bool weighted_by_alpha = false;  // colour then counts only as far as alpha lets it show
  bool has_lobes = false;  // negative weights, which leave any colour where alpha comes to 0
  bool has_gaps = false;   // NaN, where nothing is promised
};

// The mean alpha of the pixels that a sample covers.
double alpha_under(const Picture& picture, int component, int x, int y);

// Throws at the first sample that is off. Looks at every `row_step`-th row, and the last.
void check_matches(const Picture& actual, const Reference& reference, int row_step = 1,
                   std::source_location where = std::source_location::current());

// The references keep the address of their input.
Reference exactly(const Picture& picture);

// `vertical_scale` is a half for a field.
Reference blurred(const Picture& in, double sigma, int radius = 0, bool premultiply = true,
                  double vertical_scale = 1);

enum class AlphaRule : uint8_t { Weighted, Independent, Mask };
Reference shrunk(const Picture& in, Size size, int factor, AlphaRule rule = AlphaRule::Weighted);

struct Yuv {
  int matrix = 709;
  bool full_range = false;
  int depth = 8;
  std::string siting = "jpeg";  // or "mpeg2", or "444" for no subsampling
  bool from_full_range = true;
};
Reference converted(const Picture& rgb, const Yuv& yuv);

// The classic algorithm, one seam at a time. Subsampled chroma is left zero.
Picture carved(const Picture& in, Size size, bool forward_energy = false);

// |Gx| + |Gy| of the Sobel filters on the picture's gray, by row.
std::vector<std::vector<int>> sobel_energy(const Picture& in);

}  // namespace cudafx::test
