// Loads and stores of a few 32-bit words of a row. They are one vector access where the address is
// aligned, and fall back on narrower accesses at other addresses and at the end of the row.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "core/portable.h"

namespace cudafx {

template <int kCount>
struct alignas(kCount % 4 == 0   ? 16
               : kCount % 2 == 0 ? 8
                                 : 4) Words {
  static constexpr int kBytes = 4 * kCount;

  uint32_t word[kCount];

  __device__ uint32_t& operator[](int i) { return word[i]; }
  __device__ uint32_t operator[](int i) const { return word[i]; }
};

__device__ __forceinline__ int misalignment(const void* address, int alignment) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

template <int kCount>
__device__ __forceinline__ Words<kCount> load_unaligned_words(const uint8_t* from, int valid) {
  Words<kCount> words{};
  if (valid >= Words<kCount>::kBytes) {
    // Every aligned word that is read holds a wanted byte, so none lies outside the allocation.
    const int skew = misalignment(from, 4);
    const auto* aligned = reinterpret_cast<const uint32_t*>(from - skew);
    CUDAFX_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const uint32_t next = i + 1 < kCount || skew != 0 ? aligned[i + 1] : 0;
      words[i] = __funnelshift_r(aligned[i], next, 8 * skew);
    }
    return words;
  }
  // Shifting the bytes in avoids a dynamic index, which would move the words to local memory.
#pragma unroll 1
  for (int byte = valid - 1; byte >= 0; --byte) {
    CUDAFX_UNROLL
    for (int i = kCount - 1; i > 0; --i) words[i] = __funnelshift_l(words[i - 1], words[i], 8);
    words[0] = words[0] << 8 | from[byte];
  }
  return words;
}

template <int kCount>
__device__ __forceinline__ void store_unaligned_words(uint8_t* to, Words<kCount> words, int valid) {
  if (valid >= Words<kCount>::kBytes && misalignment(to, 4) == 0) {
    CUDAFX_UNROLL
    for (int i = 0; i < kCount; ++i) reinterpret_cast<uint32_t*>(to)[i] = words[i];
    return;
  }
#pragma unroll 1
  for (int byte = 0; byte < min(valid, Words<kCount>::kBytes); ++byte) {
    to[byte] = words[0];
    CUDAFX_UNROLL
    for (int i = 0; i < kCount; ++i)
      words[i] = __funnelshift_r(words[i], words[min(i + 1, kCount - 1)], 8);
  }
}

// `valid` counts the bytes left in the row. Those beyond it read as zero.
template <int kCount>
__device__ __forceinline__ Words<kCount> load_words(const uint8_t* from, int valid) {
  if (valid >= Words<kCount>::kBytes && misalignment(from, alignof(Words<kCount>)) == 0) {
    return *reinterpret_cast<const Words<kCount>*>(from);
  }
  return load_unaligned_words<kCount>(from, valid);
}

// Writes no more than `valid` bytes.
template <int kCount>
__device__ __forceinline__ void store_words(uint8_t* to, const Words<kCount>& words, int valid) {
  if (valid >= Words<kCount>::kBytes && misalignment(to, alignof(Words<kCount>)) == 0) {
    *reinterpret_cast<Words<kCount>*>(to) = words;
  } else {
    store_unaligned_words(to, words, valid);
  }
}

// Packs the low bytes of four values into one word.
__device__ __forceinline__ uint32_t pack_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

// Packs the low 16 bits of two values into one word.
__device__ __forceinline__ uint32_t pack_shorts(uint32_t a, uint32_t b) {
  return __byte_perm(a, b, 0x5410);
}

}  // namespace cudafx
