#include "blur/gaussian.h"

#include <cmath>

#include "blur/planes.h"
#include "blur/samples.h"

namespace cudafx::detail::blur {

Gaussian Gaussian::of(double sigma, int radius, int depth) {
  // Cutting the tails off here moves a sample by at most 0.2 code values, even in the worst
  // picture.
  const double radius_in_sigmas = depth > 8 ? 3.9 : 3.55;
  const int complete_radius = static_cast<int>(std::ceil(radius_in_sigmas * sigma - 0.5));
  if (radius > 0 && radius < complete_radius) return {sigma, radius, false};
  return {sigma, complete_radius, true};
}

namespace {

// Calls `visit(weight)` for distances 1 to the radius, where distance 0 has a weight of 1. A
// recurrence saves an exponential for each tap, which counts when a frame has hundreds of regions.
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

double Gaussian::centre_tap() const {
  double sum = 1;
  for_each_weight(*this, [&](double weight) { sum += 2 * weight; });
  return 1 / sum;
}

std::vector<float> Gaussian::taps() const {
  const double scale = centre_tap();
  std::vector<float> taps;
  taps.reserve(radius + 1);
  taps.push_back(static_cast<float>(scale));
  for_each_weight(*this,
                  [&](double weight) { taps.push_back(static_cast<float>(scale * weight)); });
  return taps;
}

std::array<Gaussian, 2> gaussians_for(const Picture& picture, int plane, const BlurParams& params) {
  const Format& format = *picture.format;
  const auto subsampled = [&](int shift) {
    return Gaussian::of(params.sigma / (1 << shift), params.radius, format.depth);
  };
  return {subsampled(format.planes[plane].x_shift),
          subsampled(format.planes[plane].y_shift + (picture.interlaced ? 1 : 0))};
}

SampleCoding SampleCoding::of(const Format& format, int plane, bool premultiply) {
  if (has_aliased_planes(format)) {
    const int shift = format.first_bit(plane) % 16;
    return {.kind = SampleKind::U16, .shift = shift, .preserved_bits = ~(0x00FF00FFU << shift)};
  }
  if (format.depth > 8) return {SampleKind::U16, format.shift, (1 << format.depth) - 1};
  if (!premultiply || !format.can_premultiply()) return {};
  return {.kind = SampleKind::Premultiplied,
          .alpha_rotation = format.first_bit(kAlpha) == 0 ? 8 : 0};
}

}  // namespace cudafx::detail::blur
