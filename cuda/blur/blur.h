// Separable Gaussian blur of a whole frame.
#pragma once

#include "core/device.h"

namespace cudafx {

inline constexpr double kMaxSigma = 256;
inline constexpr int kMaxRadius = 127;

struct BlurParams {
  double sigma = 2;  // in pixels, up to kMaxSigma; it shrinks with a subsampled plane or a field
  int radius = 0;    // 0 is the whole Gaussian; otherwise 2 * radius + 1 taps on every plane
  bool premultiply = true;
};

// Two distinct frames of one format and size. Against the point-sampled, normalised Gaussian with
// repeated borders, samples are within 1 at 8 and 10 bits, 4 at 12 and 64 at 16; above sigma 16,
// twice that. A flat picture stays exactly flat.
void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params);

}  // namespace cudafx
