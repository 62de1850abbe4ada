#include "picture/fill.h"

#include <cstring>

namespace cudafx {

void run_fills(Cpu& cpu, std::span<const PlaneFill> fills) {
  for (const PlaneFill& job : fills) {
    const Plane& plane = job.plane;
    if (plane.size().empty()) continue;
    for (int x = 0; x < plane.width; ++x)
      write_bytes(plane.texel(x, 0), job.texel, plane.texel_bytes);
    cpu.for_each_row({plane.width, plane.height - 1}, [&](int y) {
      std::memcpy(plane.row(y + 1), plane.row(0), plane.row_bytes());
    });
  }
}

}  // namespace cudafx
