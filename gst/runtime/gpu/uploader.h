#pragma once

#include <vector>

#include "core/cpu.h"
#include "core/gpu.h"

namespace cudafx::gst {

// Queues transfers to the GPU. The driver moves pageable memory at the speed of one thread's
// memcpy; here several threads copy it to pinned memory, piece by piece, while the bus moves the
// piece before.
class Uploader {
 public:
  // 0 threads is as many as help.
  Uploader(int threads, const CancelFlag& cancelled);

  // Only once the last frame's transfers have finished.
  void start_frame() { used_ = 0; }

  // `from` is host memory.
  void upload(Gpu& gpu, const Plane& from, const Plane& to);

 private:
  Plane pinned_like(const Plane& plane);

  Cpu cpu_;
  std::vector<ReusableMemory> blocks_;
  size_t used_ = 0;
};

}  // namespace cudafx::gst
