// Exact copies within one device's memory.
#pragma once

#include <span>
#include <vector>

#include "core/backends.h"
#include "picture/picture.h"

namespace cudafx {

// Two planes with the same number of rows, and of bytes in a row.
struct PlaneCopy {
  Plane from;
  Plane to;
};

// On a GPU a whole list costs one launch, so collect a frame's copies first.
void copy_planes(Device& device, std::span<const PlaneCopy> copies);
void add_picture_copy(std::vector<PlaneCopy>& copies, const Picture& from, const Picture& to);
void copy_picture(Device& device, const Picture& from, const Picture& to);

// Copies a picture from the host's memory into `block`, and returns the copy.
Picture upload(Device& device, const Picture& picture, ReusableMemory& block);

void run_copies(Cpu& cpu, std::span<const PlaneCopy> copies);
void run_copies(Gpu& gpu, std::span<const PlaneCopy> copies);

}  // namespace cudafx
