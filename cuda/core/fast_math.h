// Functions that a GPU has one instruction for, good to about six digits. On the CPU they are plain
// arithmetic without a branch, so that loops over them vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>

#include "core/polynomial.h"

namespace cudafx {

// The magic number for rounding: adding it to a positive float leaves the nearest integer in the
// low bits of the mantissa.
inline constexpr float kRounder = 0x1p23F;
inline constexpr auto kRounderBits = std::bit_cast<uint32_t>(kRounder);

#ifdef __CUDA_ARCH__
CUDAFX_PORTABLE float fast_min(float a, float b) {
  return fminf(a, b);
}

CUDAFX_PORTABLE float fast_max(float a, float b) {
  return fmaxf(a, b);
}

// nvcc would compile __saturatef(fmaf()) to two instructions.
CUDAFX_PORTABLE float saturated_fma(float a, float b, float c) {
  asm("fma.rn.ftz.sat.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
  return a;
}

CUDAFX_PORTABLE float fast_log2(float value) {
  return __log2f(value);
}

CUDAFX_PORTABLE float fast_exp2(float exponent) {
  return exp2f(exponent);
}

CUDAFX_PORTABLE float fast_sqrt(float value) {
  return reciprocal(rsqrtf(value));
}
#else
CUDAFX_PORTABLE float fast_min(float a, float b) {
  return min(b, a);
}

CUDAFX_PORTABLE float fast_max(float a, float b) {
  return max(b, a);
}

// Returns a * b + c, clamped to 0..1. NaN becomes 0.
CUDAFX_PORTABLE float saturated_fma(float a, float b, float c) {
  return fast_min(fast_max(a * b + c, 0), 1);
}

CUDAFX_PORTABLE float fast_sqrt(float value) {
  return std::sqrt(value);
}

// For 0 this returns -127, where a GPU returns minus infinity. For a negative value the result is
// finite but meaningless.
CUDAFX_PORTABLE float fast_log2(float value) {
  constexpr auto kRootOfHalf = std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2);
  const auto bits = std::bit_cast<uint32_t>(value);
  const int exponent = static_cast<int32_t>(bits - kRootOfHalf) >> 23;
  const auto near_one = std::bit_cast<float>(bits - (exponent << 23));
  const float z = (near_one - 1) / (near_one + 1);
  float series = 0;  // of artanh(z) / z
  for (int n = 7; n > 0; n -= 2)
    series = series * (z * z) + 2 * std::numbers::log2e_v<float> / static_cast<float>(n);
  return static_cast<float>(exponent) + z * series;
}

// The exponent may be up to 127. Small results stop short of the subnormals, which are slow.
CUDAFX_PORTABLE float fast_exp2(float exponent) {
  constexpr float kBiasedRounder = kRounder + 127;
  exponent = fast_max(exponent, -80);
  const float whole = exponent + kBiasedRounder;
  const float rest = exponent - (whole - kBiasedRounder);
  constexpr Polynomial<5> kTaylor = [] {
    Polynomial<5> series{{1}};
    for (int n = 1; n <= 5; ++n)
      series.terms[n] = series.terms[n - 1] * std::numbers::ln2_v<float> / static_cast<float>(n);
    return series;
  }();
  return kTaylor(rest) * std::bit_cast<float>(std::bit_cast<uint32_t>(whole) << 23);
}
#endif

CUDAFX_PORTABLE float fast_pow(float base, float exponent) {
  return fast_exp2(exponent * fast_log2(base));
}

}  // namespace cudafx
