// The separable Gaussian blur of a whole frame.
//
// A short Gaussian is convolved directly (direct.h). A wide one is computed on a coarse grid
// (patch.h), so that its cost hardly depends on sigma.
#pragma once

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx {

inline constexpr double kMaxSigma = 256;
inline constexpr int kMaxRadius = 127;

struct BlurParams {
  // In pixels of the frame, up to kMaxSigma. It is scaled down for a subsampled plane or a field.
  double sigma = 2;
  // Truncates the Gaussian to 2 * radius + 1 taps on every plane. 0 leaves it complete.
  int radius = 0;
  // Whether colour is premultiplied by alpha while it is filtered.
  bool premultiply = true;
};

// `in` and `out` are distinct frames of one format and size. The reference is the point-sampled,
// normalised Gaussian with replicated borders. Samples are within 1 of it at 8 and 10 bits, 4 at 12
// bits and 64 at 16; above sigma 16, within twice that. A flat picture stays exactly flat.
void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params);

}  // namespace cudafx
