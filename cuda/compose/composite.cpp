#include "compose/composite.h"

#include <cstring>

#include "colour/paint.h"
#include "compose/compose.h"
#include "picture/copy.h"

namespace cudafx {

void composite(Device& device, std::span<const Picture> views, const Picture& out,
               std::span<const Placement> placements) {
  std::vector<Layer> layers;
  for (const Placement& placement : placements) {
    if (placement.view == kNoView) continue;
    Picture view = views[placement.view];
    view.colorimetry = out.colorimetry;
    view.siting = out.siting;
    layers.push_back({view, placement, {.method = Method::Area, .fields_cover = true}});
  }
  TableCache no_tables;  // which copies and area means do without
  compose(device, no_tables, layers, kOpaqueBlack, out);
}

void anaglyph(Device& device, const Picture& left, const Picture& right, const Picture& out) {
  const TraceScope trace(device, "anaglyph");
  if (out.plane_count() > 1) {
    std::vector<PlaneCopy> copies;
    add_picture_copy(copies, right, out);
    copies[out.format->components[0].plane].from = left.channel(0).plane;
    return copy_planes(device, copies);
  }
  const Channel red = out.channel(0);
  const Anaglyph job{left.planes[0], right.planes[0], out.planes[0], red.peak() << red.first_bit};
  on_backend(device, [&](auto& backend) { run_anaglyph(backend, job); });
}

void run_anaglyph(Cpu& cpu, const Anaglyph& job) {
  cpu.for_each_row(job.out.size(), [job](int y) {
    const uint8_t* left = job.left.row(y);
    uint8_t* out = job.out.row(y);
    std::memcpy(out, job.right.row(y), job.out.row_bytes());
    for (int byte = 0; byte < job.out.texel_bytes; ++byte) {
      const uint32_t reds = byte_of(job.red, byte);
      for (int i = byte; reds != 0 && i < job.out.row_bytes(); i += job.out.texel_bytes)
        out[i] = (left[i] & reds) | (out[i] & ~reds);
    }
  });
}

}  // namespace cudafx
