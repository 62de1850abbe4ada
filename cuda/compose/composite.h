// Packing several views into one frame.
#pragma once

#include <span>

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx {

// Copies each placement exactly, or shrinks it by the area average where `to` is the smaller. No
// corner of a rectangle may split a chroma sample.
void composite(Device& device, std::span<const Picture> views, const Picture& out,
               std::span<const Placement> placements);

// Takes red from the left eye and all other channels from the right. The three frames must be RGB,
// and of one size.
void anaglyph(Device& device, const Picture& left, const Picture& right, const Picture& out);

class Cpu;
class Gpu;

namespace detail::stereo {

struct AnaglyphParams {
  Plane left;
  Plane right;
  Plane out;
  uint32_t red_mask = 0;  // the bits of red within a texel
};

void run_anaglyph(Cpu& cpu, const AnaglyphParams& params);
void run_anaglyph(Gpu& gpu, const AnaglyphParams& params);

}  // namespace detail::stereo
}  // namespace cudafx
