// Blending pictures into a frame, in its own code values.
#pragma once

#include <span>

#include "core/backends.h"
#include "picture/target.h"

namespace cudafx {

enum class Operator : uint8_t {
  Source,  // replaces colour and alpha
  Over,
  Add,  // as Over, but the alphas add up
};

// Pixels that are ready to blend: with the frame's colour and chroma grid, in any layout and depth.
struct Sprite {
  Picture pixels;
  int x = 0;  // where their corner lies in the frame, on a whole chroma sample
  int y = 0;
  Rect area;  // the part of the frame that they cover, if need be by repeating their edges
  float opacity = 1;
  Operator op = Operator::Over;
};

// In order, and rounding once for each batch. A chroma sample goes by the mean alpha of its pixels,
// and so by the share of it that an area covers. Unless `sees_through`, whatever lies under a
// sprite counts as opaque.
void blend(Device& device, std::span<const Sprite> sprites, const Picture& frame,
           bool sees_through);

// The rest is for the back ends.

// A pixel's colour moves towards a sprite's by part / whole. For chroma, both are summed first.
struct Share {
  float part;
  float whole;
};

struct SpriteChannels {
  std::array<Channel, kSlots> channels;  // without data where there is no such component
  int x;
  int y;
  Rect area;
  Operator op;
  // From its codes to the frame's, and for alpha to 0..1. Absent alpha is a code of 1.
  std::array<float, kSlots> gains;
  std::array<float, kSlots> offsets;

  // Also brings the frame's alpha at the pixel up to date.
  CUDAFX_PORTABLE Share cover(bool is_inside, float own_code, bool sees_through,
                              float& alpha) const {
    const float own = is_inside ? own_code * gains[kAlpha] : 0;
    const bool replaces = op == Operator::Source;
    const float both = sees_through && !replaces ? own + alpha * (1 - own) : 1;
    const float sum = fast_min(own + alpha, 1);
    const float result = replaces ? own : sees_through && op == Operator::Add ? sum : both;
    alpha = is_inside ? result : alpha;
    return {replaces && is_inside ? 1 : own, both};
  }

  CUDAFX_PORTABLE float mixed(int slot, float under, float own_code, Share share) const {
    const float weight = share.part * reciprocal(fast_max(share.whole, 0x1p-30F));
    return under + (own_code * gains[slot] + offsets[slot] - under) * weight;
  }
};

struct Blend {
  static constexpr int kMostSprites = 12;  // within the 4 KB of a kernel's parameters

  std::array<Channel, kSlots> frame;
  Target target;  // for codes, and alpha in 0..1
  Size block;     // of chroma
  bool sees_through = false;
  Rect bounds;  // of all areas
  int count = 0;
  std::array<SpriteChannels, kMostSprites> sprites;
};

void run_blend(Cpu& cpu, const Blend& job);
void run_blend(Gpu& gpu, const Blend& job);

}  // namespace cudafx
