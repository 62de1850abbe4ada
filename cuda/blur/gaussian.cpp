#include "blur/gaussian.h"

#include <cmath>

#include "blur/layers.h"

namespace cudafx {

Gaussian Gaussian::of(double sigma, int radius, int depth) {
  // Cutting the tails here moves a sample by at most 0.2 code values, on the worst picture.
  const double reach = depth > 8 ? 3.9 : 3.55;
  const int whole_radius = static_cast<int>(std::ceil(reach * sigma - 0.5));
  if (radius > 0 && radius < whole_radius) return {sigma, radius, false};
  return {sigma, whole_radius, true};
}

namespace {

// Calls `visit(weight)` for distances 1 to the radius, relative to a centre of 1. Each follows from
// the last by a product, which matters when a frame has hundreds of regions to plan.
template <class Visit>
void for_each_weight(const Gaussian& gaussian, const Visit& visit) {
  if (gaussian.radius == 0) return;
  const double first = std::exp(-0.5 / (gaussian.sigma * gaussian.sigma));
  double weight = 1;
  double ratio = first;
  for (int distance = 1; distance <= gaussian.radius; ++distance, ratio *= first * first)
    visit(weight *= ratio);
}

}  // namespace

double Gaussian::centre() const {
  double sum = 1;
  for_each_weight(*this, [&](double weight) { sum += 2 * weight; });
  return 1 / sum;
}

std::vector<float> Gaussian::taps() const {
  const double scale = centre();
  std::vector<float> taps;
  taps.reserve(radius + 1);
  taps.push_back(static_cast<float>(scale));
  for_each_weight(*this,
                  [&](double weight) { taps.push_back(static_cast<float>(scale * weight)); });
  return taps;
}

std::array<Gaussian, 2> gaussians_for(const Picture& picture, int plane, const BlurParams& params) {
  const Format& format = *picture.format;
  const auto shrunk = [&](int shift) {
    return Gaussian::of(params.sigma / (1 << shift), params.radius, format.depth);
  };
  return {shrunk(format.planes[plane].x_shift),
          shrunk(format.planes[plane].y_shift + (picture.interlaced ? 1 : 0))};
}

Samples Samples::of(const Format& format, int plane, bool premultiply) {
  if (is_layered(format)) {
    const int shift = format.first_bit(plane) % 16;
    return {.kind = SampleKind::Shorts, .shift = shift, .foreign_bits = ~(0x00FF00FFU << shift)};
  }
  if (format.depth > 8) return {SampleKind::Shorts, format.shift, (1 << format.depth) - 1};
  if (!premultiply || !format.can_premultiply()) return {};
  return {.kind = SampleKind::Weighted, .alpha_rotation = format.first_bit(kAlpha) == 0 ? 8 : 0};
}

}  // namespace cudafx
