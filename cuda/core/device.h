// Where an operation runs, and the working memory that it borrows there.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/plane.h"

namespace cudafx {

using Memory = std::unique_ptr<uint8_t, std::function<void(uint8_t*)>>;

// An allocation that is kept from frame to frame, and is replaced only by a larger one.
class ReusableMemory {
 public:
  bool holds(size_t bytes) const { return bytes <= capacity_; }
  size_t capacity() const { return capacity_; }
  uint8_t* data() const { return memory_.get(); }

  // The old contents are lost if the memory has to grow.
  template <class Allocate>
  uint8_t* at_least(size_t bytes, const Allocate& allocate) {
    if (!holds(bytes)) {
      // Geometric growth keeps an animated setting from allocating on every frame.
      const size_t capacity = max(bytes, capacity_ + capacity_ / 2);
      *this = {};
      memory_ = allocate(capacity);
      capacity_ = capacity;
    }
    return data();
  }

 private:
  Memory memory_;
  size_t capacity_ = 0;
};

// Any thread may set this flag to abandon the work on the current frame.
using CancelFlag = std::atomic<bool>;
inline constexpr CancelFlag kNeverCancelled = false;

inline void throw_if(const CancelFlag& cancelled) {
  if (cancelled.load(std::memory_order_relaxed)) throw Cancelled();
}

// A device serves one stream of frames, from one thread at a time. Any thread may call its const
// members.
class Device {
 public:
  explicit Device(const CancelFlag& cancelled) : cancelled_(cancelled) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual Memory allocate(size_t bytes) = 0;

  uint8_t* reserve(ReusableMemory& memory, size_t bytes) {
    return memory.at_least(bytes, [this](size_t size) { return allocate(size); });
  }

  // Copies from the host, in order with the device's work. The caller may reuse `from` at once.
  virtual void write(void* to, const void* from, size_t bytes) = 0;
  // Waits for the device's work, and copies to the host.
  virtual void read(void* to, const void* from, size_t bytes) = 0;
  // Copies to the host without waiting for the device's work.
  virtual void peek(void* to, const void* from, size_t bytes) const = 0;

  // Every operation calls this at least every few milliseconds.
  void throw_if_cancelled() const { throw_if(cancelled_); }

  // Frees the scratch memory, which otherwise keeps the size of the largest frame so far.
  void release_scratch() { scratch_.clear(); }

  // The names of the TraceScopes that began since the list was last cleared, in that order and
  // without repeats.
  std::vector<std::string_view>& trace() { return trace_; }

 private:
  friend class Scratch;
  friend class TraceScope;

  virtual void open_range(const char* /*name*/) {}
  virtual void close_range() {}

  const CancelFlag& cancelled_;
  std::vector<ReusableMemory> scratch_;
  size_t scratch_in_use_ = 0;
  std::vector<std::string_view> trace_;
};

// Names the work of a scope, for the debug log and for NVTX. The name must outlive the frame.
class TraceScope {
 public:
  TraceScope(Device& device, const char* name) : device_(device) {
    if (std::ranges::count(device.trace_, name) == 0) device.trace_.emplace_back(name);
    device.open_range(name);
  }
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope() { device_.close_range(); }

 private:
  Device& device_;
};

// Lends working memory until the end of the scope. The device keeps a stack of allocations, so
// nothing is allocated after the first frame. A CUDA stream runs its work in order, so memory may
// be lent again while kernels that use it are still queued.
class Scratch {
 public:
  explicit Scratch(Device& device) : device_(device), in_use_before_(device.scratch_in_use_) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { device_.scratch_in_use_ = in_use_before_; }

  Device& device() const { return device_; }

  template <class T>
  T* array(size_t count) {
    uint8_t* memory = device_.reserve(next_allocation(), count * sizeof(T));
    ++device_.scratch_in_use_;
    return reinterpret_cast<T*>(memory);
  }

  template <class T>
  T* copy_of(std::span<const T> items) {
    T* copy = array<T>(items.size());
    if (!items.empty()) device_.write(copy, items.data(), items.size_bytes());
    return copy;
  }

  // Whether the next array, if it has this size, will be newly allocated memory.
  bool would_allocate(size_t bytes) { return !next_allocation().holds(bytes); }

 private:
  ReusableMemory& next_allocation() {
    if (device_.scratch_in_use_ == device_.scratch_.size()) device_.scratch_.emplace_back();
    return device_.scratch_[device_.scratch_in_use_];
  }

  Device& device_;
  size_t in_use_before_;
};

}  // namespace cudafx
