#include "core/device.h"

#include <algorithm>

#include "core/backends.h"
#include "picture/fill.h"

namespace cudafx {

ReusableMemory& Scratch::next_block() {
  if (device_.blocks_lent_ == device_.blocks_.size()) device_.blocks_.emplace_back();
  return device_.blocks_[device_.blocks_lent_];
}

uint8_t* Scratch::borrow(size_t bytes) {
  uint8_t* memory = device_.reserve(next_block(), bytes);
  ++device_.blocks_lent_;
  return memory;
}

// Kernels load all of the vector in which a row ends, though the rest of it counts for nothing.
void Scratch::clear_row_ends(std::span<const Plane> planes) {
  std::vector<PlaneFill> ends;
  for (const Plane& plane : planes)
    ends.push_back(
        {{plane.data + plane.row_bytes(), plane.stride, -plane.row_bytes() & 15, plane.height, 1}});
  on_backend(device_, [&](auto& backend) { run_fills(backend, ends); });
}

Plane Scratch::plane(Size size, int texel_bytes) {
  Plane plane{nullptr, round_up(size.width * texel_bytes, 16), size.width, size.height,
              texel_bytes};
  const size_t bytes = plane.stride * size.height;
  const bool is_new = !next_block().holds(bytes);
  plane.data = borrow(bytes);
  if (is_new) clear_row_ends({&plane, 1});
  return plane;
}

Picture Scratch::picture(const Picture& model, const Format& format, Size size) {
  const size_t bytes = Picture::bytes_for(format, size);
  const bool is_new = !next_block().holds(bytes);
  const Picture picture = model.alike(borrow(bytes), format, size);
  if (is_new) clear_row_ends(std::span(picture.planes).first(picture.plane_count()));
  return picture;
}

TraceScope::TraceScope(Device& device, const char* name) : device_(device) {
  if (std::ranges::find(device.trace_, name) == device.trace_.end())
    device.trace_.emplace_back(name);
  device.open_range(name);
}

}  // namespace cudafx
