#include "picture/scratch.h"

#include "picture/fill.h"

namespace cudafx {
namespace {

// Kernels load the whole 16-byte vector in which a row ends, and give its padding a weight of zero.
// Clearing the padding of new memory keeps those loads from reading uninitialised bytes.
void clear_row_padding(Device& device, std::span<const Plane> planes) {
  std::vector<PlaneFill> fills;
  for (const Plane& plane : planes)
    fills.push_back(
        {{plane.data + plane.row_bytes(), plane.stride, -plane.row_bytes() & 15, plane.height, 1}});
  on_backend(device, [&](auto& backend) { run_fills(backend, fills); });
}

}  // namespace

Plane scratch_plane(Scratch& scratch, Size size, int texel_bytes) {
  Plane plane{nullptr, round_up(size.width * texel_bytes, 16), size.width, size.height,
              texel_bytes};
  const size_t bytes = plane.stride * size.height;
  const bool is_new = scratch.would_allocate(bytes);
  plane.data = scratch.array<uint8_t>(bytes);
  if (is_new) clear_row_padding(scratch.device(), {&plane, 1});
  return plane;
}

Picture scratch_picture(Scratch& scratch, const Picture& model, const Format& format, Size size) {
  const size_t bytes = Picture::bytes_for(format, size);
  const bool is_new = scratch.would_allocate(bytes);
  const Picture picture = model.alike(scratch.array<uint8_t>(bytes), format, size);
  if (is_new)
    clear_row_padding(scratch.device(), std::span(picture.planes).first(picture.plane_count()));
  return picture;
}

}  // namespace cudafx
