// Hiding parts of a frame.
#pragma once

#include <span>

#include "blur/blur.h"

namespace cudafx {

enum class Style : uint8_t { Gaussian, Pixelate, Fill };
enum class Shape : uint8_t { Rectangle, Ellipse };

struct Region {
  Rect box;  // may reach outside the frame; an ellipse is inscribed in the whole box
  double sigma = 0;
};

struct RedactParams {
  BlurParams blur;  // its sigma and radius apply to a background only
  Style style = Style::Gaussian;
  Shape shape = Shape::Rectangle;
  uint32_t fill_colour = 0;  // 0xAARRGGBB
};

// Changes the regions, grown to whole chroma samples, and nothing else. A blurred region shows what
// blurring the whole frame would; where regions overlap, the larger sigma wins. `out` may be `in`,
// and the cost then follows the regions' area.
void redact_regions(Device& device, const Picture& in, const Picture& out,
                    std::span<const Region> regions, const RedactParams& params);

// Changes everything but the regions. The frames are distinct.
void redact_background(Device& device, const Picture& in, const Picture& out,
                       std::span<const Region> regions, const RedactParams& params);

}  // namespace cudafx
