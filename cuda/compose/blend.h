// Alpha blending of pictures into a frame, in the frame's own code values.
#pragma once

#include <span>

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx {

// The Porter-Duff operators.
enum class Operator : uint8_t {
  Source,  // replaces colour and alpha
  Over,
  Add,  // as Over, but the alphas are added
};

// A picture that is ready to blend. It has the frame's colour space and chroma grid, but may have
// any layout and depth.
struct Sprite {
  Picture pixels;
  int x = 0;  // of its top left corner in the frame, which lies on a whole chroma sample
  int y = 0;
  Rect area;  // the part of the frame that it covers; its edges are replicated to fill that
  float opacity = 1;
  Operator op = Operator::Over;
};

// Blends the sprites in order, and rounds once for each batch of up to 12. A chroma sample is
// blended by the mean alpha of its pixels, and so by the fraction of it that an area covers. Unless
// `uses_frame_alpha` is set, whatever lies under a sprite counts as opaque.
void blend(Device& device, std::span<const Sprite> sprites, const Picture& frame,
           bool uses_frame_alpha);

}  // namespace cudafx
