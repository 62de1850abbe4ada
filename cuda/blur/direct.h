// The direct blur: short Gaussians, convolved horizontally and vertically in one sweep of a plane.
#pragma once

#include <span>

#include "blur/gaussian.h"
#include "blur/samples.h"
#include "core/backends.h"

namespace cudafx::detail::blur {

// The direct blur sees packed 4:2:2 as texels of two bytes: a luma sample, and U or V by turns.
// So the chroma byte has a Gaussian of its own, whose taps are two texels apart.
struct PackedChroma {
  int byte = kNoChannel;
  Gaussian x;

  constexpr bool exists() const { return byte != kNoChannel; }

  // The texel that one byte of texel `column` replicates, where that lies beyond the borders.
  constexpr int clamped_column(int column, int of_byte, int width) const {
    return of_byte == byte ? clamp(column & ~1, 0, (width - 1) & ~1) | (column & 1)
                           : clamp(column, 0, width - 1);
  }
};

// The blur of one plane, or of one field or eye of it.
struct PlaneBlur {
  Plane in;
  Plane out;
  SampleCoding coding;
  Gaussian x;
  Gaussian y;
  PackedChroma packed_chroma{};

  int horizontal_radius() const { return max(x.radius, 2 * packed_chroma.x.radius); }
  int radius() const { return max(horizontal_radius(), y.radius); }

  // The weights for this byte of each texel, at distances 0 to horizontal_radius().
  std::vector<float> horizontal_taps(int byte) const;
};

// Whether the direct blur can do one of a frame's planes, and no slower than a coarse grid would.
bool prefers_direct_blur(Cpu& cpu, const PlaneBlur& plane, std::span<const PlaneBlur> frame);
bool prefers_direct_blur(Gpu& gpu, const PlaneBlur& plane, std::span<const PlaneBlur> frame);

// All the planes belong to one frame.
void blur_directly(Cpu& cpu, std::span<const PlaneBlur> planes);
void blur_directly(Gpu& gpu, std::span<const PlaneBlur> planes);

}  // namespace cudafx::detail::blur
