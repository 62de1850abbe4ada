// Small tools for code that both back ends compile.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CUDAFX_PORTABLE __host__ __device__ __forceinline__
#else
#define CUDAFX_PORTABLE inline
#endif

// nvcc 12.0 can fail on this pragma in a function that is only constexpr, so mark such a function
// CUDAFX_PORTABLE too.
#ifdef __CUDA_ARCH__
#define CUDAFX_UNROLL _Pragma("unroll")
#else
#define CUDAFX_UNROLL
#endif

namespace cudafx {

// Unlike the standard functions, these take values and not references, so that device code can pass
// them constexpr constants of the host.
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
constexpr T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}

// The divisor must be positive, and the dividend must not be negative.
constexpr int ceil_div(int dividend, int divisor) {
  return (dividend + divisor - 1) / divisor;
}

constexpr int round_up(int value, int step) {
  return ceil_div(value, step) * step;
}

// As std::partition_point, over the indices below `count`: the first for which `is_before` is
// false.
template <class Predicate>
constexpr int partition_point(int count, const Predicate& is_before) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// On a GPU the result is within 2 ulp.
CUDAFX_PORTABLE float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, value);
#else
  return 1 / value;
#endif
}

constexpr uint32_t byte_of(uint32_t word, int index) {
  return (word >> (8 * index)) & 0xFF;
}

// These read and write little-endian values of up to four bytes, at any alignment.
constexpr uint32_t read_bytes(const uint8_t* from, int count) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value |= uint32_t{from[i]} << (8 * i);
  return value;
}

constexpr void write_bytes(uint8_t* to, uint32_t value, int count) {
  for (int i = 0; i < count; ++i) to[i] = static_cast<uint8_t>(value >> (8 * i));
}

}  // namespace cudafx
