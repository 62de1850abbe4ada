#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/portable.h"

namespace cudafx {

template <int kDegree>
struct Polynomial {
  std::array<float, kDegree + 1> terms{};  // the coefficients, from the constant term up

  CUDAFX_PORTABLE constexpr float operator()(float x) const {
    float sum = terms[kDegree];
    CUDAFX_UNROLL
    for (int n = kDegree - 1; n >= 0; --n) sum = sum * x + terms[n];
    return sum;
  }

  // Approximates a smooth function between two bounds, by Newton interpolation at the Chebyshev
  // nodes, which spread the error evenly.
  template <class Function>
  static Polynomial fitting(const Function& function, double low, double high) {
    std::array<double, kDegree + 1> sum{};
    std::array<double, kDegree + 1> zero_so_far{1};  // the Newton basis: zero at all earlier nodes
    for (int node = 0; node <= kDegree; ++node) {
      const double x =
          std::lerp(low, high, (1 - std::cos((node + 0.5) * std::numbers::pi / (kDegree + 1))) / 2);
      const auto at_x = [&](const auto& terms) {
        return std::accumulate(terms.rbegin(), terms.rend(), 0.0,
                               [&](double higher, double term) { return higher * x + term; });
      };
      const double missing = (function(x) - at_x(sum)) / at_x(zero_so_far);
      for (int n = kDegree; n >= 0; --n) {
        sum[n] += missing * zero_so_far[n];
        zero_so_far[n] = (n > 0 ? zero_so_far[n - 1] : 0) - x * zero_so_far[n];
      }
    }
    Polynomial result;
    std::ranges::copy(sum, result.terms.begin());
    return result;
  }
};

}  // namespace cudafx
