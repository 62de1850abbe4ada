#pragma once

#include <vector>

#include "core/cpu.h"
#include "core/gpu.h"

namespace cudafx::gst {

// Queues host-to-device transfers. The driver stages pageable memory at the speed of one thread's
// memcpy. Here several threads copy it into pinned memory in chunks, and each chunk is copied while
// the previous one is being transferred.
class Uploader {
 public:
  // With 0 threads, the uploader chooses the count.
  Uploader(int threads, const CancelFlag& cancelled);

  // Recycles the staging memory. The transfers of the previous frame must have finished.
  void start_frame() { used_ = 0; }

  // `from` is in host memory, and `to` in device memory.
  void upload(Gpu& gpu, const Plane& from, const Plane& to);

 private:
  Plane pinned_like(const Plane& plane);

  Cpu cpu_;
  std::vector<ReusableMemory> blocks_;
  size_t used_ = 0;
};

}  // namespace cudafx::gst
