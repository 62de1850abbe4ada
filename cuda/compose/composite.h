// Packing several views into one frame.
#pragma once

#include <span>

#include "core/device.h"

namespace cudafx {

// Copies each placement exactly, or shrinks it by area averaging where `to` is the smaller. No
// corner of a rectangle may split a chroma sample.
void composite(Device& device, std::span<const Picture> views, const Picture& out,
               std::span<const Placement> placements);

// Red from the left eye and all other channels from the right. Three RGB frames of one size.
void anaglyph(Device& device, const Picture& left, const Picture& right, const Picture& out);

struct Anaglyph {
  Plane left;
  Plane right;
  Plane out;
  uint32_t red = 0;  // its bits in a texel
};

class Cpu;
class Gpu;
void run_anaglyph(Cpu& cpu, const Anaglyph& job);
void run_anaglyph(Gpu& gpu, const Anaglyph& job);

}  // namespace cudafx
