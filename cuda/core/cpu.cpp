#include "core/cpu.h"

#include <cstring>
#include <thread>

#include "core/error.h"
#include "core/workers.h"

namespace cudafx {

Cpu::Cpu(int threads, const CancelFlag& cancelled)
    : Device(cancelled),
      threads_(threads > 0 ? threads
                           : max(1, static_cast<int>(std::thread::hardware_concurrency()))) {}

Memory Cpu::allocate(size_t bytes) {
  constexpr std::align_val_t kCacheLine{64};
  void* memory = operator new(bytes, kCacheLine, std::nothrow);
  if (memory == nullptr)
    throw Error(Cause::Device, "allocating ", bytes, " bytes of memory failed");
  return {static_cast<uint8_t*>(memory),
          [](uint8_t* block) { operator delete(block, kCacheLine); }};
}

void Cpu::write(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
}

void Cpu::peek(void* to, const void* from, size_t bytes) const {
  std::memcpy(to, from, bytes);
}

int Cpu::threads_for(Size extent) const {
  constexpr int64_t kMinPointsPerThread = 16384;
  const int64_t rows = extent.height;
  const int64_t worthwhile = min(rows, extent.width * rows / kMinPointsPerThread);
  return static_cast<int>(clamp<int64_t>(worthwhile, 1, threads_));
}

void Cpu::split_rows(Size extent, const std::function<void(int, int)>& work) {
  if (extent.empty()) return;
  const int64_t rows = extent.height;
  const int parts = threads_for(extent);
  if (parts == 1) return work(0, extent.height);
  if (!workers_) workers_ = Workers::shared();
  workers_->run(parts, [&](int i) {
    work(static_cast<int>(rows * i / parts), static_cast<int>(rows * (i + 1) / parts));
  });
}

}  // namespace cudafx
