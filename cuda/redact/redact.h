// Hides regions of a frame, or everything but them.
//
// Regions are gathered into groups (groups.h), which get stencils that don't overlap (raster.h).
// Each group becomes a patch that writes through its stencil (blur/patch.h), so no effect knows of
// shapes.
#pragma once

#include <span>

#include "blur/blur.h"
#include "core/coverage.h"

namespace cudafx {

inline constexpr int kMaxFeather = 256;

// With more regions than this, some may get up to 1.5 times their sigma, and neighbours may share
// one grid of pixelation cells.
inline constexpr size_t kMaxExactRegions = 64;

enum class Style : uint8_t { Gaussian, Pixelate, Fill };
enum class Shape : uint8_t { Rectangle, Ellipse };

struct Region {
  Rect box;  // may reach outside the frame; an ellipse is inscribed in the whole box
  double sigma = 0;
  const Coverage* outline = nullptr;  // if set, it replaces the shape; it lies within the box
};

struct RedactParams {
  BlurParams blur;  // its sigma and radius apply to a background, and to what alpha hides
  Style style = Style::Gaussian;
  Shape shape = Shape::Rectangle;
  uint32_t fill_colour = 0;  // 0xAARRGGBB
  int feather = 0;           // pixels on the visible side over which the effect fades out
  // The frame's alpha, which it must have, is a matte: it says how much of each pixel belongs to a
  // region, besides those that are listed. The picture is treated as opaque, and the output is.
  bool alpha_is_region = false;
};

// Changes the regions, grown to whole chroma samples, and nothing else but their feather. A blurred
// region shows what blurring the whole frame would; where regions overlap, the larger sigma wins.
// Unless alpha is a region, `out` may be `in`, and the cost then follows the area covered.
void redact_regions(Device& device, const Picture& in, const Picture& out,
                    std::span<const Region> regions, const RedactParams& params);

// Changes everything but the regions. `in` and `out` are distinct frames.
void redact_background(Device& device, const Picture& in, const Picture& out,
                       std::span<const Region> regions, const RedactParams& params);

}  // namespace cudafx
