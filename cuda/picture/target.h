// How values become the texels of any format: scaled, subsampled, dithered, rounded and packed.
#pragma once

#include "core/fast_math.h"
#include "picture/picture.h"

namespace cudafx {

// Values come in up to four slots. Alpha is always in the last.
inline constexpr int kSlots = 4;
inline constexpr int kNoComponent = -1;
using SlotComponents = std::array<int, kSlots>;

using SlotMatrix = std::array<std::array<float, 3>, 3>;

// What a chroma sample takes from the pixel before its own two, and from each of those.
using ChromaTaps = std::array<float, 3>;

struct TargetPlane {
  Plane plane;
  int aligned_width = 0;  // all of it if four texels can be stored at once, and else none
  // A texel is `filler` plus the bits of the slots' rounded codes times these. The filler takes
  // the rounder's own bits off again.
  std::array<uint32_t, kSlots> factors{};
  uint32_t filler = 0;
  bool halves_x = false;  // a texel for every two columns of values
  bool halves_y = false;
};

struct Target {
  // The code of a value v is peak * (scale * v + offset), clipped and rounded.
  struct Coding {
    float scale = 0;
    float offset = 0;
    float peak = 0;
  };

  Size size;  // of the grid of values
  int plane_count = 0;
  std::array<TargetPlane, kMaxPlanes> planes{};
  std::array<Coding, kSlots> codings{};
  bool dithers = false;

  // For slots 1 and 2, if a plane halves them.
  bool subsamples = false;
  ChromaTaps across{};
  ChromaTaps down{};
  bool pairs_luma = false;  // packed 4:2:2: the odd columns of slot 0 are stored as the last slot

  // The planes of `picture` that hold `components`, on the grid of the first. The codings lack
  // their scales and offsets.
  static Target of(const Picture& picture, const SlotComponents& components);

  constexpr bool is_deep() const { return codings[0].peak > 255; }

  // For a slot without values: its offset alone goes into the fillers.
  void make_constant(int slot);
};

// A 4x4 Bayer pattern. It is linear in the bits of x and y.
constexpr int dither_rank(int x, int y) {
  return ((x ^ y) & 1) << 3 | (y & 1) << 2 | ((x ^ y) & 2) | (y & 2) >> 1;
}

// Between -0.5 and 0.5.
constexpr float dither_of(int rank) {
  return static_cast<float>(rank) / 16 - 15.0F / 32;
}

}  // namespace cudafx
