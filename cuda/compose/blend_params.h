// What blend() passes to a back end, and the arithmetic of one sample, which both back ends share.
#pragma once

#include "compose/blend.h"
#include "core/backends.h"
#include "picture/target.h"

namespace cudafx::detail::blending {

// The weight of a sprite's colour in the result, as a fraction. Colours are not premultiplied, so
// it is the sprite's alpha over the result's. For subsampled chroma, the numerators and the
// denominators of all the pixels that share a sample are summed first.
struct BlendWeight {
  float numerator;
  float denominator;
};

struct SpriteParams {
  std::array<Channel, kSlots> channels;  // a component that the sprite lacks has null data
  int x;
  int y;
  Rect area;
  Operator op;
  // These convert the sprite's code values to the frame's, and its alpha to 0..1 with the opacity
  // applied. A sprite without alpha reads as an alpha code of 1.
  std::array<float, kSlots> gains;
  std::array<float, kSlots> offsets;

  // Applies the operator to the frame's `alpha` at one pixel, and returns the weight for its
  // colour.
  CUDAFX_PORTABLE BlendWeight blend_alpha(bool is_inside, float source_code, bool uses_frame_alpha,
                                          float& alpha) const {
    const float source = is_inside ? source_code * gains[kAlpha] : 0;
    const bool replaces = op == Operator::Source;
    const float over = uses_frame_alpha && !replaces ? source + alpha * (1 - source) : 1;
    const float sum = fast_min(source + alpha, 1);
    const float result = replaces ? source : uses_frame_alpha && op == Operator::Add ? sum : over;
    alpha = is_inside ? result : alpha;
    return {replaces && is_inside ? 1 : source, over};
  }

  // Returns the frame's new code value for one sample of colour.
  CUDAFX_PORTABLE float blend_colour(int slot, float frame_code, float source_code,
                                     BlendWeight weight) const {
    const float fraction = weight.numerator * reciprocal(fast_max(weight.denominator, 0x1p-30F));
    return frame_code + (source_code * gains[slot] + offsets[slot] - frame_code) * fraction;
  }
};

// One batch of sprites, which is blended in one pass over the frame.
struct BlendParams {
  static constexpr int kMaxSprites = 12;  // as many as fit in the 4 KB of a kernel's parameters

  std::array<Channel, kSlots> frame;
  Target target;  // takes colour as code values, and alpha in 0..1
  Size chroma_block;
  bool uses_frame_alpha = false;
  Rect bounds;  // of all the sprites' areas
  int count = 0;
  std::array<SpriteParams, kMaxSprites> sprites;
};

void blend_batch(Cpu& cpu, const BlendParams& params);
void blend_batch(Gpu& gpu, const BlendParams& params);

}  // namespace cudafx::detail::blending
