// RGB to subsampled YUV.
#pragma once

#include "core/device.h"
#include "picture/colour.h"

namespace cudafx {

enum class Siting : uint8_t {
  Centre,  // "jpeg": the mean of each 2x2 block
  Left,    // "mpeg2": the mean of two rows, filtered 1-2-1 across the even column
};

struct ConvertParams {
  bool full_range_rgb = true;
  Colorimetry yuv;
  Siting siting = Siting::Centre;
  bool interlaced = false;
  Packing packing = Packing::Mono;
};

// From any RGB format to NV12, P010_10LE or I420 of the same size. Alpha is ignored. Every sample
// is within 1 of the exact value, and the same on both back ends.
void convert(Device& device, const Picture& rgb, const Picture& yuv, const ConvertParams& params);

}  // namespace cudafx
