#pragma once

#include <span>

#include "core/backends.h"

namespace cudafx {

struct PlaneFill {
  Plane plane;
  uint32_t texel = 0;
};

void run_fills(Cpu& cpu, std::span<const PlaneFill> fills);
void run_fills(Gpu& gpu, std::span<const PlaneFill> fills);

}  // namespace cudafx
