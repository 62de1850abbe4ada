#include "runtime/gpu/uploader.h"

#include <thread>

#include "picture/copy.h"

namespace cudafx::gst {

// The thread count is capped, so that one upload does not wake every core of a large machine.
Uploader::Uploader(int threads, const CancelFlag& cancelled)
    : cpu_(threads > 0 ? threads
                       : clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 6),
           cancelled) {}

void Uploader::upload(Gpu& gpu, const Plane& from, const Plane& to) {
  constexpr int kChunkBytes = 4 << 20;
  const int chunk_rows = ceil_div(kChunkBytes, from.row_bytes());
  const bool pageable = !Gpu::is_pinned(from.data);
  const TraceScope trace(gpu, pageable ? "upload pageable memory" : "upload pinned memory");
  if (from.height < chunk_rows / 4 || to.stride < 0 || !pageable) return gpu.transfer(from, to);

  const Plane pinned = pinned_like(from);
  for (int y = 0; y < from.height; y += chunk_rows) {
    const Rect chunk{0, y, from.width, min(chunk_rows, from.height - y)};
    const std::array copy{PlaneCopy{from.crop(chunk), pinned.crop(chunk)}};
    run_copies(cpu_, copy);
    gpu.transfer(pinned.crop(chunk), to.crop(chunk));
  }
}

Plane Uploader::pinned_like(const Plane& plane) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  uint8_t* memory = blocks_[used_++].at_least(static_cast<size_t>(plane.row_bytes()) * plane.height,
                                              Gpu::allocate_pinned);
  return {memory, plane.row_bytes(), plane.width, plane.height, plane.texel_bytes};
}

}  // namespace cudafx::gst
