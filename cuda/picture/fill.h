#pragma once

#include "core/device.h"
#include "picture/colour.h"

namespace cudafx {

inline constexpr uint32_t kOpaqueBlack = 0xFF000000;

// The texel of one plane that shows the colour 0xAARRGGBB.
uint32_t texel_of_colour(const Format& format, int plane, uint32_t argb,
                         const Colorimetry& colorimetry);

void fill(Device& device, const Picture& frame, uint32_t argb, const Colorimetry& colorimetry);

struct FillTexels {
  Plane plane;
  uint32_t texel = 0;

  constexpr void operator()(int x, int y) const {
    write_bytes(plane.texel(x, y), texel, plane.texel_bytes);
  }
};

}  // namespace cudafx
