// The vector loops of the CPU's blurs. They work on rows of floats or of fixed-point values.
#pragma once

#include <algorithm>
#include <span>

#include "blur/samples.h"

namespace cudafx::detail::blur {

// A sample is (byte - 128) * 128, so that the sum of two still fits, and a weight is in Q15. With
// up to 33 taps each way, all the roundings together stay below 0.3 code values.
using Fixed = int16_t;
// One tap's weights for the even samples of a row and for the odd, which differ in packed 4:2:2.
using FixedPair = std::array<Fixed, 2>;

// `count` is in samples, and is a multiple of four for premultiplied ones. The fixed-point
// overloads treat every kind of sample as U8.
void decode_row(const uint8_t* from, const SampleCoding& coding, int count, float* to);
void decode_row(const uint8_t* from, const SampleCoding& coding, int count, Fixed* to);
void encode_row(const float* from, const SampleCoding& coding, int count, uint8_t* to);
void encode_row(const Fixed* from, const SampleCoding& coding, int count, uint8_t* to);

bool is_opaque(const uint8_t* pixels, const SampleCoding& coding, int count);

// sum[i] = rows[0][i] * weights[0] + rows[1][i] * weights[1] + ...
// That is a vertical filter, or a horizontal one if the rows are shifted views of one row. `sum`
// may be one of the rows.
void convolve_rows(std::span<const float* const> rows, const float* weights, int count, float* sum);

// The same for a symmetric filter, whose weights are indexed by the distance from the middle row.
// It rounds `count` up to whole vectors, so every row needs room for a multiple of kRowGranule
// bytes.
inline constexpr int kRowGranule = 512;
void convolve_symmetric(std::span<const float* const> rows, const float* weights, int count,
                        float* sum);
void convolve_symmetric(std::span<const Fixed* const> rows, const FixedPair* weights, int count,
                        Fixed* sum);
// A faster horizontal convolve_symmetric() for pixels of four channels. On processors where it
// wouldn't be faster, it does nothing and returns false.
bool try_convolve_pixels(const float* row, std::span<const float> weights, int count, float* sum);

// Decodes `count` texels of row `y` from column `first` on, with the plane's borders replicated.
template <class Value>
void decode_with_borders(const Plane& plane, int y, const SampleCoding& coding, int first,
                         int count, Value* to) {
  const ptrdiff_t channels = plane.texel_bytes / coding.bytes();
  const int begin = max(first, 0);
  const int end = min(first + count, plane.width);
  const auto texel = [&](int x) { return to + (x - first) * channels; };
  decode_row(plane.texel(begin, clamp(y, 0, plane.height - 1)), coding,
             static_cast<int>((end - begin) * channels), texel(begin));
  for (int x = first; x < begin; ++x) std::copy_n(texel(begin), channels, texel(x));
  for (int x = end; x < first + count; ++x) std::copy_n(texel(end - 1), channels, texel(x));
}

}  // namespace cudafx::detail::blur
