#include "core/device.h"

namespace cudafx {

uint8_t* Scratch::borrow(size_t bytes) {
  if (device_.blocks_lent_ == device_.blocks_.size()) device_.blocks_.emplace_back();
  Device::Block& block = device_.blocks_[device_.blocks_lent_++];
  if (block.bytes < bytes) {
    // A block that has grown once may be following an animated setting: leave it some room.
    const size_t grown = greater(bytes, block.bytes + block.bytes / 2);
    block = {};
    block = {device_.allocate(grown), grown};
  }
  return block.memory.get();
}

}  // namespace cudafx
