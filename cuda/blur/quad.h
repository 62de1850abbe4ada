// Four neighbouring samples, as stored and as floats. With alpha weighting they are one pixel.
#pragma once

#include "blur/gaussian.h"

namespace cudafx {

using Quad = std::array<float, 4>;

template <SampleKind kKind>
inline constexpr int kQuadWords = kKind == SampleKind::Shorts ? 2 : 1;

constexpr uint32_t rotate_right(uint32_t word, int bits) {
  return word >> bits | word << (-bits & 31);
}

// Through the bits of 2^23 + value, since GPUs convert at a fraction of the speed at which they
// add.
CUDAFX_PORTABLE float to_float(uint32_t value) {
  return __builtin_bit_cast(float, value | 0x4B000000) - 0x1p23F;
}

CUDAFX_PORTABLE float byte_to_float(uint32_t word, int index) {
#ifdef __CUDA_ARCH__
  return __uint_as_float(__byte_perm(word, 0x4B000000, 0x7440 + index)) - 0x1p23F;
#else
  return to_float(byte_of(word, index));
#endif
}

CUDAFX_PORTABLE uint32_t to_nearest(float value) {
  return __builtin_bit_cast(uint32_t, value + 0x1.8p23F) & 0xFFFF;
}

template <SampleKind kKind>
CUDAFX_PORTABLE Quad decode(const uint32_t* words, const Samples& samples) {
  Quad quad{};
  if constexpr (kKind == SampleKind::Shorts) {
    for (int i = 0; i < 4; ++i) {
      quad[i] = to_float(words[i / 2] >> (16 * (i % 2) + samples.shift) & samples.peak);
    }
  } else {
    const bool weighted = kKind == SampleKind::Weighted;
    const uint32_t word = weighted ? rotate_right(words[0], samples.alpha_rotation) : words[0];
    for (int i = 0; i < 4; ++i) quad[i] = byte_to_float(word, i);
    if constexpr (kKind == SampleKind::Weighted) {
      quad[3] = max(quad[3], kAlphaEpsilon);
      for (int i = 0; i < 3; ++i) quad[i] *= quad[3];
    }
  }
  return quad;
}

// All weights are positive, so a blurred sample needs no clamping.
template <SampleKind kKind>
CUDAFX_PORTABLE void encode(Quad quad, const Samples& samples, uint32_t* words) {
  if constexpr (kKind == SampleKind::Shorts) {
    for (size_t i = 0; i < 2; ++i) {
      words[i] = (to_nearest(quad[2 * i]) | to_nearest(quad[2 * i + 1]) << 16) << samples.shift;
    }
  } else {
    if constexpr (kKind == SampleKind::Weighted) {
      const float unweigh = reciprocal(quad[3]);
      for (int i = 0; i < 3; ++i) quad[i] *= unweigh;
    }
    uint32_t word = 0;
    for (int i = 0; i < 4; ++i) word |= (to_nearest(quad[i]) & 0xFF) << (8 * i);
    words[0] =
        kKind == SampleKind::Weighted ? rotate_right(word, -samples.alpha_rotation & 31) : word;
  }
}

// Two texels, of which the second has this share. At 0 and at 1, nothing is left of the other.
template <SampleKind kKind>
CUDAFX_PORTABLE uint32_t mixed(uint32_t first, uint32_t second, float share,
                               const Samples& samples) {
  if (share <= 0 || share >= 1) return share <= 0 ? first : second;
  std::array<uint32_t, 2> words{second, 0U};
  const Quad other = decode<kKind>(words.data(), samples);
  words[0] = first;
  Quad quad = decode<kKind>(words.data(), samples);
  for (int c = 0; c < 4; ++c) quad[c] += (other[c] - quad[c]) * share;
  encode<kKind>(quad, samples, words.data());
  return words[0];
}

}  // namespace cudafx
