// The vector loops of the CPU blur, on rows of samples as floats or in fixed point.
#pragma once

#include <algorithm>
#include <span>

#include "blur/gaussian.h"

namespace cudafx {

// A byte less 128, times 128, so that the sum of two still fits; or a weight, times 2^15. With up
// to 33 taps a pass, the roundings of both passes stay below 0.3 code values.
using Fixed = int16_t;
// Weights for the even samples of a row, and for the odd.
using FixedPair = std::array<Fixed, 2>;

// `count` is in samples; with alpha weighting, a multiple of four. Fixed point takes any samples
// for plain bytes.
void decode_row(const uint8_t* from, const Samples& samples, int count, float* to);
void decode_row(const uint8_t* from, const Samples& samples, int count, Fixed* to);
void encode_row(const float* from, const Samples& samples, int count, uint8_t* to);
void encode_row(const Fixed* from, const Samples& samples, int count, uint8_t* to);

bool is_opaque(const uint8_t* pixels, const Samples& samples, int count);

// sum[i] = rows[0][i] * weights[0] + rows[1][i] * weights[1] + ...
// Rows that are one row, shifted, make this a filter across. `sum` may be one of the rows.
void mix_rows(std::span<const float* const> rows, const float* weights, int count, float* sum);

// The same for an odd number of rows whose weights go by distance from the middle one. It works in
// whole runs of up to kMixedBytes, for which all rows must have room.
inline constexpr int kMixedBytes = 512;
void mix_mirrored(std::span<const float* const> rows, const float* weights, int count, float* sum);
void mix_mirrored(std::span<const Fixed* const> rows, const FixedPair* weights, int count,
                  Fixed* sum);
// The same, faster, across one row of four channels. Returns false on processors where it isn't.
bool try_mixing_pixels(const float* row, std::span<const float> weights, int count, float* sum);

// Decodes `count` texels from `first` on. Those beyond the row's ends repeat its outermost ones.
template <class Lane>
void decode_with_borders(const Plane& plane, int y, const Samples& samples, int first, int count,
                         Lane* to) {
  const ptrdiff_t channels = plane.texel_bytes / samples.bytes();
  const int begin = max(first, 0);
  const int end = min(first + count, plane.width);
  const auto texel = [&](int x) { return to + (x - first) * channels; };
  decode_row(plane.texel(begin, clamp(y, 0, plane.height - 1)), samples,
             static_cast<int>((end - begin) * channels), texel(begin));
  for (int x = first; x < begin; ++x) std::copy_n(texel(begin), channels, texel(x));
  for (int x = end; x < first + count; ++x) std::copy_n(texel(end - 1), channels, texel(x));
}

}  // namespace cudafx
