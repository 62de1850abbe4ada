// Packing several views into one frame.
#pragma once

#include <span>

#include "core/colour.h"
#include "core/device.h"

namespace cudafx {

inline constexpr int kNoView = -1;

// Part of one view, and where it goes. No corner of either rectangle splits a chroma sample.
struct Placement {
  int view = 0;  // kNoView makes `to` black
  Rect from;
  Rect to;
};

// Copies each placement exactly, or shrinks it by area averaging where `to` is the smaller.
void composite(Device& device, std::span<const Frame> views, const Frame& out,
               std::span<const Placement> placements, const Colorimetry& colorimetry,
               bool interlaced);

// Red from the left eye and all other channels from the right. Three RGB frames of one size.
void anaglyph(Device& device, const Frame& left, const Frame& right, const Frame& out);

struct Anaglyph {
  Plane left;
  Plane right;
  Plane out;
  int red = 0;
};

class Cpu;
class Gpu;
void run_anaglyph(Cpu& cpu, const Anaglyph& job);
void run_anaglyph(Gpu& gpu, const Anaglyph& job);

}  // namespace cudafx
