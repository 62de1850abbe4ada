#include "resample/table_cache.h"

#include <utility>

namespace cudafx::detail::resample {

void TableCache::keep_only(std::span<const FilterAxis> axes) {
  Tables old = std::exchange(tables_, {});
  for (const FilterAxis& axis : axes) {
    for (auto table = old.lower_bound({axis, {}});
         table != old.end() && table->first.first == axis;)
      tables_.insert(old.extract(table++));
  }
  for (auto& [key, table] : old) loans_.push_back(std::move(table.memory));
  for (ReusableMemory& loan : std::exchange(loans_, {}))
    spares_.emplace(loan.capacity(), std::move(loan));
}

TableCache::Entry TableCache::find(Device& device, const FilterAxis& axis, const Layout& layout,
                                   const std::function<size_t(const FilterAxis&)>& bytes_for) {
  Table& table = tables_[{axis, layout}];
  const bool is_new = table.memory.data() == nullptr;
  if (is_new) {
    FilterAxis longest = axis;
    longest.method = Method::Lanczos;
    longest.ratio = max(longest.ratio, 1.0 * longest.length / longest.outputs);
    table.memory = take_spare(device, bytes_for(longest));
  }
  return {table.memory.data(), is_new, table.width};
}

uint8_t* TableCache::borrow(Device& device, size_t bytes) {
  return loans_.emplace_back(take_spare(device, bytes)).data();
}

const EotfTable* TableCache::eotf_table(Device& device, Transfer transfer) {
  ReusableMemory& memory = eotf_tables_[transfer];
  if (memory.data() == nullptr)
    device.write(device.reserve(memory, sizeof(EotfTable)), &EotfTable::of(transfer),
                 sizeof(EotfTable));
  return reinterpret_cast<const EotfTable*>(memory.data());
}

// Takes the smallest spare that fits. If none does, the largest grows, which bounds their number.
ReusableMemory TableCache::take_spare(Device& device, size_t bytes) {
  ReusableMemory memory;
  if (!spares_.empty()) {
    const auto spare = spares_.lower_bound(min(bytes, spares_.rbegin()->first));
    memory = std::move(spares_.extract(spare).mapped());
  }
  memory.at_least(bytes, [&](size_t capacity) {
    const TraceScope trace(device, "allocate a table");
    return device.allocate(capacity);
  });
  return memory;
}

}  // namespace cudafx::detail::resample
