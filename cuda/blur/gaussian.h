// What every way of blurring shares: the kernel along one axis, and a plane's samples.
#pragma once

#include <vector>

#include "blur/blur.h"
#include "core/backends.h"

namespace cudafx {

struct Gaussian {
  double sigma = 0;
  int radius = 0;
  bool whole = true;  // cut only where the rest can't show, rather than where the user said

  // `radius` is 0 for the whole Gaussian, which reaches further for deeper samples.
  static Gaussian of(double sigma, int radius, int depth);

  // The normalised weight at distance 0.
  double centre() const;
  // The normalised weights at distances 0 to `radius`.
  std::vector<float> taps() const;

  bool operator==(const Gaussian&) const = default;
};

// Across and down, on one plane of a frame or field.
std::array<Gaussian, 2> gaussians_for(const Picture& picture, int plane, const BlurParams& params);

enum class SampleKind : uint8_t { Bytes, Shorts, Weighted };

// How to read a plane's samples.
struct Samples {
  SampleKind kind = SampleKind::Bytes;
  int shift = 0;
  int peak = 255;
  int alpha_rotation = 0;     // bits by which to rotate a pixel right, to have its alpha on top
  uint32_t foreign_bits = 0;  // of each word, which belong to another layer

  static Samples of(const Format& format, int plane, bool premultiply);

  constexpr int bytes() const { return kind == SampleKind::Shorts ? 2 : 1; }
  constexpr int centre() const { return (peak + 1) / 2; }
};

// Calls `work.operator()<kind>()`.
template <class Work>
void with_kind(SampleKind kind, const Work& work) {
  if (kind == SampleKind::Bytes) return work.template operator()<SampleKind::Bytes>();
  if (kind == SampleKind::Shorts) return work.template operator()<SampleKind::Shorts>();
  work.template operator()<SampleKind::Weighted>();
}

}  // namespace cudafx
