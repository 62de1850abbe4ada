#pragma once

#include "core/cpu.h"
#include "core/gpu.h"

namespace cudafx {

#ifdef CUDAFX_HAVE_CUDA
inline constexpr bool kHaveCuda = true;
#else
inline constexpr bool kHaveCuda = false;
#endif

// Calls `work` with the device downcast to Cpu or Gpu, so that overload resolution picks the back
// end. A build without CUDA never instantiates the Gpu call, and so links without the kernels.
template <class Work>
void on_backend(Device& device, const Work& work) {
  if constexpr (kHaveCuda) {
    if (device.is_gpu()) return work(static_cast<Gpu&>(device));
  }
  work(static_cast<Cpu&>(device));
}

// Calls `work(x, y)` at every point of `extent`, so that a cheap step is written once for both back
// ends.
template <class Work>
void for_each(Device& device, Size extent, const Work& work) {
  on_backend(device, [&](auto& backend) { backend.for_each(extent, work); });
}

}  // namespace cudafx
