// Regions of any kind and number, as a few sets of pixels that don't overlap.
#pragma once

#include "redact/redact.h"

namespace cudafx {

// Pixels that lie close together and get one strength.
struct Group {
  double sigma = 0;
  Rect bounds;  // of its regions, also where a stronger group has taken them over
  Coverage pixels;
};

// The pixels that can't be parted, and the frame in whole blocks of them.
struct BlockGrid {
  Size block;
  Rect frame;

  explicit BlockGrid(const Picture& picture);
  Rect cover(const Rect& rect) const { return rect.intersection(frame).widened_to(block); }
  Coverage grow(const Coverage& pixels, int by) const;
};

// The strongest first.
std::vector<Group> group_regions(const Device& device, const BlockGrid& grid,
                                 std::span<const Region> regions, Style style, Shape shape);

// Takes from each group what the groups before it have.
void resolve_overlaps(const Device& device, std::vector<Group>& groups);

Coverage pixels_of(std::span<const Group> groups);

}  // namespace cudafx
