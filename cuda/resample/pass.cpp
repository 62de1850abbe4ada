#include "resample/pass.h"

namespace cudafx {

void TableCache::invalidate() {
  for (Slot& slot : slots_) slot.memory = nullptr;
}

TableCache::Entry TableCache::next(Device& device, const Key& key,
                                   const std::function<size_t(const FilterAxis&)>& bytes_for) {
  if (used_ == slots_.size()) slots_.emplace_back();
  Slot& slot = slots_[used_++];
  if (slot.memory != nullptr && slot.key == key) return {slot.memory, false, slot.width};
  FilterAxis longest = key.axis;
  longest.method = Method::Lanczos;
  longest.ratio = max(longest.ratio, 1.0 * longest.length / longest.outputs);
  slot.memory = slot.block.at_least(bytes_for(longest), [&](size_t bytes) {
    const TraceScope trace(device, "allocate a table");
    return device.allocate(bytes);
  });
  slot.key = key;
  return {slot.memory, true, slot.width};
}

}  // namespace cudafx
