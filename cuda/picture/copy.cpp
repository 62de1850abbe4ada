#include "picture/copy.h"

#include <cstring>

namespace cudafx {

void copy_planes(Device& device, std::span<const PlaneCopy> copies) {
  if (copies.empty()) return;
  const TraceScope trace(device, "copy");
  on_backend(device, [&](auto& backend) { run_copies(backend, copies); });
}

void add_picture_copy(std::vector<PlaneCopy>& copies, const Picture& from, const Picture& to) {
  for (int p = 0; p < from.plane_count(); ++p) copies.push_back({from.planes[p], to.planes[p]});
}

void copy_picture(Device& device, const Picture& from, const Picture& to) {
  std::vector<PlaneCopy> copies;
  add_picture_copy(copies, from, to);
  copy_planes(device, copies);
}

Picture upload(Device& device, const Picture& picture, ReusableMemory& block) {
  std::vector<uint8_t> packed(Picture::bytes_for(*picture.format, picture.size));
  Cpu cpu(1);
  copy_picture(cpu, picture, picture.alike(packed.data(), *picture.format, picture.size));
  uint8_t* memory = device.reserve(block, packed.size());
  device.write(memory, packed.data(), packed.size());
  return picture.alike(memory, *picture.format, picture.size);
}

void run_copies(Cpu& cpu, std::span<const PlaneCopy> copies) {
  for (const PlaneCopy& copy : copies) {
    cpu.for_each_row(copy.to.size(), [&](int y) {
      std::memcpy(copy.to.row(y), copy.from.row(y), copy.to.row_bytes());
    });
  }
}

}  // namespace cudafx
