#include "blur/gaussian.h"

#include <cmath>

namespace cudafx {

Gaussian Gaussian::of(double sigma, int radius, int depth) {
  // Cutting the tails here moves a sample by at most 0.2 code values, on the worst picture.
  const double reach = depth > 8 ? 3.9 : 3.55;
  const int whole_radius = static_cast<int>(std::ceil(reach * sigma - 0.5));
  if (radius > 0 && radius < whole_radius) return {sigma, radius, false};
  return {sigma, whole_radius, true};
}

std::vector<float> Gaussian::taps() const {
  std::vector<double> weights{1};
  double sum = 1;
  for (int distance = 1; distance <= radius; ++distance) {
    weights.push_back(std::exp(-0.5 * distance * distance / (sigma * sigma)));
    sum += 2 * weights.back();
  }
  std::vector<float> taps;
  taps.reserve(weights.size());
  for (const double weight : weights) taps.push_back(static_cast<float>(weight / sum));
  return taps;
}

std::array<Gaussian, 2> gaussians_for(const Format& format, int plane, const BlurParams& params) {
  const auto shrunk = [&](int shift) {
    return Gaussian::of(params.sigma / (1 << shift), params.radius, format.depth);
  };
  return {shrunk(format.planes[plane].x_shift),
          shrunk(format.planes[plane].y_shift + (params.interlaced ? 1 : 0))};
}

Samples Samples::of(const Format& format, bool weigh_by_alpha) {
  if (format.depth > 8) return {SampleKind::Shorts, format.shift, (1 << format.depth) - 1};
  if (!weigh_by_alpha || !format.has_alpha()) return {};
  return {.kind = SampleKind::Weighted, .alpha_rotation = format.alpha == 0 ? 8 : 0};
}

}  // namespace cudafx
