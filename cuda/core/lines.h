// Cache-aligned buffers and prefetching, for the CPU's vector loops.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <new>

#include "core/portable.h"

namespace cudafx {

inline constexpr int kCacheLine = 64;

// The cache level that a prefetch fills. The values are those of __builtin_prefetch.
enum class Cache : uint8_t { Second = 2, First = 3 };

template <Cache kCache = Cache::First>
[[gnu::always_inline]] inline void prefetch(const void* first, int bytes) {
  for (int i = 0; i < bytes; i += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(first) + i, 0, static_cast<int>(kCache));
}

// Calls `work(first)` for runs of `run` values that cover a row of `count`. The last run overlaps
// the one before it, so a vector loop needs no scalar tail. For a row shorter than one run it does
// nothing, and returns false.
template <class Work>
[[gnu::always_inline]] inline bool for_each_run(int count, int run, const Work& work) {
  if (count < run) return false;
  for (int first = 0; first < count; first += run) work(min(first, count - run));
  return true;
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

// A zero-initialised set of line buffers. Each starts on a cache line, so that no vector straddles
// two, and has one spare value at each end.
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
