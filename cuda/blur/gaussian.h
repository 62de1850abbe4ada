// The Gaussian kernel along one axis.
#pragma once

#include <vector>

#include "blur/blur.h"

namespace cudafx::detail::blur {

struct Gaussian {
  double sigma = 0;
  int radius = 0;
  // The tails beyond the radius are too small to show. It is false if the user truncated them.
  bool is_complete = true;

  // A `radius` of 0 asks for the complete Gaussian, whose radius grows with the bit depth.
  static Gaussian of(double sigma, int radius, int depth);

  // The normalised weight at distance 0.
  double centre_tap() const;
  // The normalised weights at distances 0 to `radius`.
  std::vector<float> taps() const;

  bool operator==(const Gaussian&) const = default;
};

// The horizontal and the vertical Gaussian for one plane of a frame, or of each of its fields.
std::array<Gaussian, 2> gaussians_for(const Picture& picture, int plane, const BlurParams& params);

}  // namespace cudafx::detail::blur
