// Short Gaussians, with both passes in one sweep.
#pragma once

#include <span>

#include "blur/gaussian.h"

namespace cudafx {

// In packed 4:2:2 a texel is a pixel here: a byte of luma, and one of U and V by turns.
struct Interleaving {
  int chroma_byte = kNoChannel;
  Gaussian chroma_x;

  constexpr bool exists() const { return chroma_byte != kNoChannel; }

  // The texel that this byte of one beyond the borders repeats.
  constexpr int nearest(int x, int byte, int width) const {
    return byte == chroma_byte ? clamp(x & ~1, 0, (width - 1) & ~1) | (x & 1)
                               : clamp(x, 0, width - 1);
  }
};

struct PlaneBlur {
  Plane in;
  Plane out;
  Samples samples;
  Gaussian x;
  Gaussian y;
  Interleaving interleaving{};

  int radius_across() const { return max(x.radius, 2 * interleaving.chroma_x.radius); }
  int radius() const { return max(radius_across(), y.radius); }

  // For one byte of each texel, at distances 0 to radius_across().
  std::vector<float> taps_across(int byte) const;
};

// Whether one of a frame's jobs can be done so, and is no faster on a coarse grid.
bool suits_direct_blur(Cpu& cpu, const PlaneBlur& job, std::span<const PlaneBlur> frame);
bool suits_direct_blur(Gpu& gpu, const PlaneBlur& job, std::span<const PlaneBlur> frame);

// The jobs are parts of one frame.
void blur_directly(Cpu& cpu, std::span<const PlaneBlur> jobs);
void blur_directly(Gpu& gpu, std::span<const PlaneBlur> jobs);

}  // namespace cudafx
