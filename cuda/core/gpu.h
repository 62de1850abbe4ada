// The Device that runs work on a CUDA stream. The caller owns the stream, and keeps its context
// current during every call here, destructors included.
#pragma once

#include <map>
#include <tuple>

#include "core/device.h"

struct CUstream_st;
struct CUevent_st;

namespace cudafx {

using Stream = CUstream_st*;

// Throws, with the cause, unless the driver works and knows this device. It needs no context.
void require_gpu(int device_id);

// An NVTX range on this thread, in the "cudafx" domain.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

// A CUDA event, without timing.
class Event {
 public:
  Event();

  void record(Stream stream);
  bool reached() const;
  void wait() const;
  // Makes the stream, not the host, wait.
  void make_wait(Stream stream) const;

 private:
  std::unique_ptr<CUevent_st, void (*)(CUevent_st*)> event_;
};

class Gpu final : public Device {
 public:
  // Throws if the build has no kernels for the current context's device, or if that fails a
  // known-answer test of its tensor cores.
  explicit Gpu(Stream stream, const CancelFlag& cancelled = kNeverCancelled);
  ~Gpu() override { release_scratch(); }

  bool is_gpu() const override { return true; }
  // Allocation is stream-ordered, since cudaFree() would wait for every stream of the context.
  Memory allocate(size_t bytes) override;
  void write(void* to, const void* from, size_t bytes) override;
  void read(void* to, const void* from, size_t bytes) override;
  void peek(void* to, const void* from, size_t bytes) const override;

  // Allocates page-locked host memory, which transfers reach at the full speed of the bus.
  static Memory allocate_pinned(size_t bytes);
  // Whether the address is in page-locked memory, whoever allocated it, and kernels can use it.
  static bool is_pinned(const void* address);

  // Queues a copy between any two memories: the host's, this context's or another's.
  void transfer(const Plane& from, const Plane& to);

  // Calls `work(x, y)` at every point of `extent`. It is defined in launch.cuh, and each type of
  // work is instantiated in a .cu file.
  template <class Work>
  void for_each(Size extent, const Work& work);

  // Waits for all queued work, and throws if any of it failed.
  void finish();

  // A loop that launches many kernels calls this. Queued work can't be cancelled, so this waits
  // once the queue is about 20 ms long. `cost` is the number of pixels that were just queued.
  void limit_backlog(int64_t cost);

  Stream stream() const { return stream_; }
  void move_to(Stream stream);

  int multiprocessors() const { return multiprocessors_; }
  // Whether kernels can use programmatic dependent launch: see grid_dependency_sync().
  bool supports_pdl() const { return supports_pdl_; }
  // The occupancy of a kernel: how many of its blocks fit on one multiprocessor at a time.
  int resident_blocks(const void* kernel, int threads, size_t shared_bytes);

 private:
  void open_range(const char* name) override;
  void close_range() override;

  Stream stream_;
  int multiprocessors_ = 0;
  bool supports_pdl_ = false;
  bool has_memory_pools_ = false;  // some virtual GPUs don't
  std::map<std::tuple<const void*, int, size_t>, int> resident_blocks_;
  Event backlog_mark_;
  int64_t cost_since_mark_ = 0;
};

}  // namespace cudafx
