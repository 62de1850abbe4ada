#include "compose/composite.h"

#include <cstring>

#include "picture/copy.h"
#include "picture/fill.h"
#include "resample/area/downsample.h"

namespace cudafx {

void composite(Device& device, std::span<const Picture> views, const Picture& out,
               std::span<const Placement> placements, const Colorimetry& colorimetry,
               bool interlaced) {
  std::vector<PlaneCopy> copies;
  for (const auto& [view, from, to] : placements) {
    if (view == kNoView) {
      fill(device, out.crop(to), kOpaqueBlack, colorimetry);
    } else if (from.size() == to.size()) {
      add_picture_copy(copies, views[view].crop(from), out.crop(to));
    } else {
      downsample(device, views[view].crop(from), out.crop(to), {.interlaced = interlaced});
    }
  }
  copy_planes(device, copies);
}

void anaglyph(Device& device, const Picture& left, const Picture& right, const Picture& out) {
  const TraceScope trace(device, "anaglyph");
  const Anaglyph job{left.planes[0], right.planes[0], out.planes[0],
                     out.format->components[0].channel};
  on_backend(device, [&](auto& backend) { run_anaglyph(backend, job); });
}

void run_anaglyph(Cpu& cpu, const Anaglyph& job) {
  cpu.for_each_row(job.out.size(), [job](int y) {
    const uint8_t* left = job.left.row(y);
    uint8_t* out = job.out.row(y);
    std::memcpy(out, job.right.row(y), job.out.row_bytes());
    for (int i = job.red; i < job.out.row_bytes(); i += job.out.texel_bytes) out[i] = left[i];
  });
}

}  // namespace cudafx
