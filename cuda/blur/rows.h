// The vector loops of the CPU blur, on rows of samples as floats.
#pragma once

#include <span>

#include "blur/gaussian.h"

namespace cudafx {

// `count` is in samples; with alpha weighting, a multiple of four.
void decode_row(const uint8_t* from, const Samples& samples, int count, float* to);
void encode_row(const float* from, const Samples& samples, int count, uint8_t* to);

// sum[i] = rows[0][i] * weights[0] + rows[1][i] * weights[1] + ...
// Rows that are one row, shifted, make this a filter across.
void mix_rows(std::span<const float* const> rows, const float* weights, int count, float* sum);

// Decodes `count` texels from `first` on. Those beyond the row's ends repeat its outermost ones.
void decode_with_borders(const Plane& plane, int y, const Samples& samples, int first, int count,
                         float* to);

}  // namespace cudafx
