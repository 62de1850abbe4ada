// Gathers any number of regions into a few groups, each of which becomes one patch in each plane.
#pragma once

#include "blur/mask.h"
#include "redact/redact.h"

namespace cudafx::detail::redact {

// A chroma block is the pixels that share their chroma samples. It is hidden whole or not at all.
struct ChromaGrid {
  Size block;
  Rect frame;  // rounded up to whole blocks

  explicit ChromaGrid(const Picture& picture);

  // The blocks of the frame that `rect` touches.
  constexpr Rect cover(const Rect& rect) const {
    return rect.intersection(frame).widened_to(block);
  }
};

// Every region is drawn as rectangles, or as one ellipse.
struct Primitive {
  Rect box;
  Shape shape;
};

// Regions that lie close together and get one sigma. A group with a larger sigma is the stronger.
struct Group {
  double sigma = 0;
  Rect bounds;  // in whole chroma blocks
  int first_primitive = 0;
  int end_primitive = 0;
  blur::Stencil stencil{};  // the pixels that it writes, unless those are all of its bounds
};

struct Groups {
  std::vector<Group> groups;  // from the strongest to the weakest
  std::vector<Primitive> primitives;
};

// A fill has no strength, so all its groups get a sigma of 0.
Groups group_regions(const ChromaGrid& grid, std::span<const Region> regions, Style style,
                     Shape shape);

}  // namespace cudafx::detail::redact
