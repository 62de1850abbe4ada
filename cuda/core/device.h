// Where an operation runs, and the working memory that it borrows there.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "picture/picture.h"

namespace cudafx {

using Memory = std::unique_ptr<uint8_t, std::function<void(uint8_t*)>>;

// Memory that is kept from frame to frame, and replaced only by a larger block.
class ReusableMemory {
 public:
  bool holds(size_t bytes) const { return bytes <= bytes_; }

  template <class Allocate>
  uint8_t* at_least(size_t bytes, const Allocate& allocate) {
    if (!holds(bytes)) {
      // A block that has grown once may be following an animated setting: leave it some room.
      const size_t grown = max(bytes, bytes_ + bytes_ / 2);
      *this = {};
      memory_ = allocate(grown);
      bytes_ = grown;
    }
    return memory_.get();
  }

 private:
  Memory memory_;
  size_t bytes_ = 0;
};

// Any thread may set it, to end the work on the current frame.
using CancelFlag = std::atomic<bool>;
inline constexpr CancelFlag kNeverCancelled = false;

inline void throw_if(const CancelFlag& cancelled) {
  if (cancelled.load(std::memory_order_relaxed)) throw Cancelled();
}

// Serves one stream of frames, from one thread at a time. The const members are for any thread.
class Device {
 public:
  explicit Device(const CancelFlag& cancelled) : cancelled_(cancelled) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual Memory allocate(size_t bytes) = 0;

  uint8_t* reserve(ReusableMemory& block, size_t bytes) {
    return block.at_least(bytes, [this](size_t size) { return allocate(size); });
  }

  // Copies from the host, in order with the device's work. `from` may be reused at once.
  virtual void write(void* to, const void* from, size_t bytes) = 0;
  // Copies to the host, after waiting for the device's work.
  virtual void read(void* to, const void* from, size_t bytes) = 0;
  // Copies to the host what is there now, without waiting.
  virtual void peek(void* to, const void* from, size_t bytes) const = 0;

  // Work calls this every few milliseconds at least.
  void throw_if_cancelled() const { throw_if(cancelled_); }

  // Frees the scratch blocks, which otherwise keep the size of the largest frame seen.
  void release_scratch() { blocks_.clear(); }

  // The names of the TraceScopes since the list was last cleared, each once, in the order they
  // began.
  std::vector<std::string_view>& trace() { return trace_; }

 private:
  friend class Scratch;
  friend class TraceScope;

  virtual void open_range(const char* /*name*/) {}
  virtual void close_range() {}

  const CancelFlag& cancelled_;
  std::vector<ReusableMemory> blocks_;
  size_t blocks_lent_ = 0;
  std::vector<std::string_view> trace_;
};

using PictureWork = std::function<void(Device&, const Picture&)>;

// Names the work of a scope, for the debug log and for profilers. The name must outlive the frame.
class TraceScope {
 public:
  TraceScope(Device& device, const char* name);
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope() { device_.close_range(); }

 private:
  Device& device_;
};

// Working memory until the end of the scope. Blocks are lent in stack order and kept, so once the
// first frame is through, nothing is allocated. A GPU runs its work in order, so a block may be
// lent again while kernels that use it are still queued.
class Scratch {
 public:
  explicit Scratch(Device& device) : device_(device), blocks_before_(device.blocks_lent_) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { device_.blocks_lent_ = blocks_before_; }

  template <class T>
  T* array(size_t count) {
    return reinterpret_cast<T*>(borrow(count * sizeof(T)));
  }

  template <class T>
  T* copy_of(std::span<const T> items) {
    T* copy = array<T>(items.size());
    if (!items.empty()) device_.write(copy, items.data(), items.size_bytes());
    return copy;
  }

  Plane plane(Size size, int texel_bytes);
  // With the colour, fields and eyes of `model`.
  Picture picture(const Picture& model, const Format& format, Size size);
  Picture picture(const Picture& model) { return picture(model, *model.format, model.size); }

 private:
  ReusableMemory& next_block();
  uint8_t* borrow(size_t bytes);
  void clear_row_ends(std::span<const Plane> planes);

  Device& device_;
  size_t blocks_before_;
};

}  // namespace cudafx
