// How the samples of a plane are stored, and scalar conversions between them and floats.
#pragma once

#include "picture/picture.h"

namespace cudafx::detail::blur {

enum class SampleKind : uint8_t {
  U8,
  U16,            // up to 16 bits, anywhere in a 16-bit word
  Premultiplied,  // four bytes of straight alpha and colour, which are premultiplied while filtered
};

struct SampleCoding {
  SampleKind kind = SampleKind::U8;
  int shift = 0;                // the position of a U16 sample's lowest bit
  int peak = 255;               // the largest code
  int alpha_rotation = 0;       // rotating a pixel right by so many bits puts its alpha last
  uint32_t preserved_bits = 0;  // the bits of each word that belong to an aliased plane

  static SampleCoding of(const Format& format, int plane, bool premultiply);

  constexpr int bytes() const { return kind == SampleKind::U16 ? 2 : 1; }
  constexpr int midpoint() const { return (peak + 1) / 2; }
};

// Calls `work.operator()<kind>()`.
template <class Work>
void dispatch_kind(SampleKind kind, const Work& work) {
  if (kind == SampleKind::U8) return work.template operator()<SampleKind::U8>();
  if (kind == SampleKind::U16) return work.template operator()<SampleKind::U16>();
  work.template operator()<SampleKind::Premultiplied>();
}

// The samples of a texel. If they are premultiplied, alpha is the last.
using Float4 = std::array<float, 4>;

constexpr uint32_t rotate_right(uint32_t word, int bits) {
  return word >> bits | word << (-bits & 31);
}

// These two convert through the mantissa of a float near 2^23, since a GPU's conversion
// instructions have a fraction of the throughput of its additions.
CUDAFX_PORTABLE float to_float(uint32_t value) {
  return __builtin_bit_cast(float, value | 0x4B000000) - 0x1p23F;
}

CUDAFX_PORTABLE uint32_t to_nearest(float value) {
  return __builtin_bit_cast(uint32_t, value + 0x1.8p23F) & 0xFFFF;
}

template <SampleKind kKind>
CUDAFX_PORTABLE Float4 decode(uint32_t texel, const SampleCoding& coding) {
  Float4 values{};
  if constexpr (kKind == SampleKind::U16) {
    for (int i = 0; i < 2; ++i)
      values[i] = to_float(texel >> (16 * i + coding.shift) & coding.peak);
  } else {
    if (kKind == SampleKind::Premultiplied) texel = rotate_right(texel, coding.alpha_rotation);
    for (int i = 0; i < 4; ++i) values[i] = to_float(byte_of(texel, i));
  }
  if constexpr (kKind == SampleKind::Premultiplied) {
    values[3] = max(values[3], kAlphaEpsilon);
    for (int i = 0; i < 3; ++i) values[i] *= values[3];
  }
  return values;
}

// The inverse of decode(). All filter weights are positive, so no result needs clamping.
template <SampleKind kKind>
CUDAFX_PORTABLE uint32_t encode(Float4 values, const SampleCoding& coding) {
  if (kKind == SampleKind::U16)
    return (to_nearest(values[0]) | to_nearest(values[1]) << 16) << coding.shift;
  constexpr bool kPremultiplies = kKind == SampleKind::Premultiplied;
  const float unpremultiply = kPremultiplies ? reciprocal(values[3]) : 1;
  uint32_t texel = 0;
  for (int i = 0; i < 4; ++i)
    texel |= (to_nearest(i < 3 ? values[i] * unpremultiply : values[i]) & 0xFF) << (8 * i);
  return kPremultiplies ? rotate_right(texel, -coding.alpha_rotation & 31) : texel;
}

// Interpolates between two texels. It returns exactly `first` up to t = 0, and `second` from 1 on.
template <SampleKind kKind>
CUDAFX_PORTABLE uint32_t lerp_texels(uint32_t first, uint32_t second, float t,
                                     const SampleCoding& coding) {
  if (t <= 0 || t >= 1) return t <= 0 ? first : second;
  const Float4 end = decode<kKind>(second, coding);
  Float4 values = decode<kKind>(first, coding);
  for (int c = 0; c < 4; ++c) values[c] += (end[c] - values[c]) * t;
  return encode<kKind>(values, coding);
}

}  // namespace cudafx::detail::blur
