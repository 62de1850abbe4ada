// Working lines for the CPU's vector loops.
#pragma once

#include <array>
#include <vector>

namespace cudafx {

// Zeros at first. Each line starts a cache line, so that no vector is split over two, and has one
// more value at each end.
template <class Value>
class Lines {
 public:
  Lines(size_t count, size_t length)
      : pitch_((length + 1) / kPerBlock + 1), blocks_(1 + count * pitch_) {}

  Value* operator[](size_t line) { return blocks_[1 + line * pitch_].values.data(); }

 private:
  static constexpr size_t kPerBlock = 64 / sizeof(Value);
  struct alignas(64) Block {
    std::array<Value, kPerBlock> values;
  };

  size_t pitch_;
  std::vector<Block> blocks_;
};

}  // namespace cudafx
