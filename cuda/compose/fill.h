#pragma once

#include <span>

#include "core/backends.h"

namespace cudafx {

inline constexpr uint32_t kOpaqueBlack = 0xFF000000;

// The texel of one plane that shows the sRGB colour 0xAARRGGBB.
uint32_t texel_of_colour(const Picture& picture, int plane, uint32_t argb);

// On a GPU, all parts together cost one launch.
void fill(Device& device, const Picture& picture, std::span<const Rect> parts, uint32_t argb);
void fill(Device& device, const Picture& picture, uint32_t argb);

struct PlaneFill {
  Plane plane;
  uint32_t texel = 0;
};

void run_fills(Cpu& cpu, std::span<const PlaneFill> fills);
void run_fills(Gpu& gpu, std::span<const PlaneFill> fills);

}  // namespace cudafx
