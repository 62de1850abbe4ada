#include "core/device.h"

#include <algorithm>

#include "core/backends.h"
#include "picture/fill.h"

namespace cudafx {

Block& Scratch::next_block() {
  if (device_.blocks_lent_ == device_.blocks_.size()) device_.blocks_.emplace_back();
  return device_.blocks_[device_.blocks_lent_];
}

uint8_t* Scratch::borrow(size_t bytes) {
  uint8_t* memory =
      next_block().at_least(bytes, [this](size_t size) { return device_.allocate(size); });
  ++device_.blocks_lent_;
  return memory;
}

Picture Scratch::picture(const Picture& model, const Format& format, Size size) {
  const size_t bytes = Picture::bytes_for(format, size);
  const bool is_new = !next_block().holds(bytes);
  const Picture frame = model.alike(borrow(bytes), format, size);
  // Kernels load all of the vector in which a row ends, though the rest of it counts for nothing.
  if (!is_new) return frame;
  std::vector<PlaneFill> padding;
  for (const Plane& plane : std::span(frame.planes).first(frame.plane_count())) {
    padding.push_back(
        {{plane.data + plane.row_bytes(), plane.stride, -plane.row_bytes() & 15, plane.height, 1}});
  }
  on_backend(device_, [&](auto& backend) { run_fills(backend, padding); });
  return frame;
}

TraceScope::TraceScope(Device& device, const char* name) : device_(device) {
  if (std::ranges::find(device.trace_, name) == device.trace_.end())
    device.trace_.emplace_back(name);
  device.open_range(name);
}

}  // namespace cudafx
