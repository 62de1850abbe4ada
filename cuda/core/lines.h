// Keeps the memory of the CPU's vector loops on whole cache lines, and fetches it ahead of them.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <new>

#include "core/portable.h"

namespace cudafx {

inline constexpr int kCacheLine = 64;

// How near a prefetch brings its bytes, as the compiler counts it.
enum class Cache : uint8_t { Second = 2, First = 3 };

template <Cache kCache = Cache::First>
[[gnu::always_inline]] inline void prefetch(const void* first, int bytes) {
  for (int i = 0; i < bytes; i += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(first) + i, 0, static_cast<int>(kCache));
}

template <class Value>
using AlignedArray = hwy::AlignedFreeUniquePtr<Value[]>;  // NOLINT(*-c-arrays)

template <class Value>
AlignedArray<Value> zeros(size_t count) {
  AlignedArray<Value> values = hwy::AllocateAligned<Value>(count);
  if (!values) throw std::bad_alloc();
  std::fill_n(values.get(), count, Value{});
  return values;
}

// Zeros at first. Each line starts a cache line, so that no vector is split over two, and has one
// more value at each end.
template <class Value>
class Lines {
 public:
  Lines(size_t count, int length)
      : pitch_(round_up(length + 2, kLead)), values_(zeros<Value>(kLead + count * pitch_)) {}

  Value* operator[](size_t line) { return &values_[kLead + line * pitch_]; }

 private:
  static constexpr int kLead = kCacheLine / sizeof(Value);

  size_t pitch_;
  AlignedArray<Value> values_;
};

}  // namespace cudafx
