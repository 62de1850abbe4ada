// Copies a list of planes. A thread moves one 16-byte vector in each of two rows, and the kernel is
// limited by memory bandwidth.

#include "picture/copy.h"

#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx {
namespace {

constexpr int kCopiesPerLaunch = 48;  // within the 4 KB of a kernel's parameters
constexpr int kRowsPerThread = 2;
constexpr Size kBlock{64, 4};

struct CopyList {
  PlaneCopy copies[kCopiesPerLaunch];
};

// blockIdx.z picks the copy. Threads are aligned to the destination's 16-byte vectors, since an
// unaligned load costs a few shifts, while an unaligned store costs sixteen byte stores.
__global__ void copy_rows(const __grid_constant__ CopyList list) {
  grid_dependency_sync();
  const auto& [from, to] = list.copies[blockIdx.z];

  Words<4> data[kRowsPerThread];
  int begin[kRowsPerThread];
  int count[kRowsPerThread];
  CUDAFX_UNROLL
  for (int i = 0; i < kRowsPerThread; ++i) {
    const int y = grid_y() * kRowsPerThread + i;
    const int start = 16 * grid_x() - misalignment(to.row(y), 16);
    begin[i] = max(start, 0);
    count[i] = y < to.height ? min(start + 16, to.row_bytes()) - begin[i] : 0;
    if (count[i] > 0) data[i] = load_words<4>(from.row(y) + begin[i], count[i]);
  }
  CUDAFX_UNROLL
  for (int i = 0; i < kRowsPerThread; ++i) {
    if (count[i] > 0)
      store_words(to.row(grid_y() * kRowsPerThread + i) + begin[i], data[i], count[i]);
  }
}

Size threads_for(const Plane& to) {
  const bool skewed = (reinterpret_cast<uintptr_t>(to.data) | to.stride) % 16 != 0;
  return {ceil_div(to.row_bytes(), 16) + (skewed ? 1 : 0), ceil_div(to.height, kRowsPerThread)};
}

}  // namespace

void run_copies(Gpu& gpu, std::span<const PlaneCopy> copies) {
  while (!copies.empty()) {
    const int count = min<int>(copies.size(), kCopiesPerLaunch);
    CopyList list;
    Size extent;
    for (int i = 0; i < count; ++i) {
      list.copies[i] = copies[i];
      const Size threads = threads_for(copies[i].to);
      extent = {max(extent.width, threads.width), max(extent.height, threads.height)};
    }
    launch(gpu, copy_rows, Grid::covering(extent, kBlock, count), list);
    copies = copies.subspan(count);
  }
}

}  // namespace cudafx
