// Where an operation runs, and the working memory that it borrows there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/frame.h"

namespace cudafx {

using Memory = std::unique_ptr<uint8_t, std::function<void(uint8_t*)>>;

// Serves one stream of frames, from one thread at a time.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual bool is_gpu() const = 0;
  virtual Memory allocate(size_t bytes) = 0;

  // Copies from the host, in order with the device's work. `from` may be reused at once.
  virtual void write(void* to, const void* from, size_t bytes) = 0;
  // Copies to the host, after waiting for the device's work.
  virtual void read(void* to, const void* from, size_t bytes) = 0;

  // Frees the scratch blocks, which otherwise keep the size of the largest frame seen.
  void release_scratch() { blocks_.clear(); }

 private:
  friend class Scratch;

  struct Block {
    Memory memory;
    size_t bytes = 0;
  };
  std::vector<Block> blocks_;
  size_t blocks_lent_ = 0;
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

  Frame frame(const Format& format, Size size) {
    return Frame::in(borrow(Frame::bytes_for(format, size)), format, size);
  }

 private:
  uint8_t* borrow(size_t bytes);

  Device& device_;
  size_t blocks_before_;
};

}  // namespace cudafx
