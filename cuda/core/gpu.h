// A CUDA stream as a Device. The caller owns the stream, and keeps its context current during
// every call here, destructors included.
#pragma once

#include "core/device.h"

struct CUstream_st;
struct CUevent_st;

namespace cudafx {

using Stream = CUstream_st*;

// Throws, with the cause, unless the driver works and knows this device. Needs no context.
void require_gpu(int device_id);

// A named stretch of this thread's time, in the "cudafx" domain of NVIDIA's profilers.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

// A point in a stream's work.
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
  // Throws if the build has no kernels for the current context's device.
  explicit Gpu(Stream stream, const CancelFlag& cancelled = kNeverCancelled);
  ~Gpu() override { release_scratch(); }

  bool is_gpu() const override { return true; }
  // In the stream's order, since a plain cudaFree() would wait for every stream of the context.
  Memory allocate(size_t bytes) override;
  void write(void* to, const void* from, size_t bytes) override;
  void read(void* to, const void* from, size_t bytes) override;
  void peek(void* to, const void* from, size_t bytes) const override;

  // Host memory that transfers reach at the bus's full speed.
  static Memory allocate_pinned(size_t bytes);
  // Whether this is such memory, whoever made it. Kernels may then use the address as it is.
  static bool is_pinned(const void* address);

  // Queues a copy between any two memories: the host's, this context's or another's.
  void transfer(const Plane& from, const Plane& to);

  // Calls `work(x, y)` at every point of `extent`. Defined in launch.cuh: each kind of work is
  // instantiated in a .cu file.
  template <class Work>
  void for_each(Size extent, const Work& work);

  // Waits for all queued work, and throws if any of it failed.
  void finish();

  // For loops of launches that can run for long. What is queued can't be cancelled, so this waits
  // once the queue is some 20 ms long. `cost` is what was just queued, in pixels gone over.
  void limit_backlog(int64_t cost);

  Stream stream() const { return stream_; }
  void move_to(Stream stream);

  int multiprocessors() const { return multiprocessors_; }
  bool supports_pdl() const { return supports_pdl_; }

 private:
  void open_range(const char* name) override;
  void close_range() override;

  Stream stream_;
  int multiprocessors_ = 0;
  bool supports_pdl_ = false;
  bool has_memory_pools_ = false;  // some virtual GPUs don't
  Event backlog_mark_;
  int64_t cost_since_mark_ = 0;
};

}  // namespace cudafx
