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
  // Copies and area averages need no tables, so there is nothing to keep for the next frame.
  Compositor().compose(device, layers, kOpaqueBlack, out);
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
  const detail::stereo::AnaglyphParams params{left.planes[0], right.planes[0], out.planes[0],
                                              red.peak() << red.first_bit};
  on_backend(device, [&](auto& backend) { run_anaglyph(backend, params); });
}

void detail::stereo::run_anaglyph(Cpu& cpu, const AnaglyphParams& params) {
  cpu.for_each_row(params.out.size(), [params](int y) {
    const uint8_t* left = params.left.row(y);
    uint8_t* out = params.out.row(y);
    std::memcpy(out, params.right.row(y), params.out.row_bytes());
    for (int byte = 0; byte < params.out.texel_bytes; ++byte) {
      const uint32_t reds = byte_of(params.red_mask, byte);
      for (int i = byte; reds != 0 && i < params.out.row_bytes(); i += params.out.texel_bytes)
        out[i] = (left[i] & reds) | (out[i] & ~reds);
    }
  });
}

}  // namespace cudafx
