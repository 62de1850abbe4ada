// Turns any number of regions, of any shape, into a few sets of pixels that don't overlap.
#pragma once

#include "redact/redact.h"

namespace cudafx::detail::redact {

// Regions that lie close together and get one sigma. A group with a larger sigma is the stronger.
struct Group {
  double sigma = 0;
  Rect bounds;  // of its regions, including the pixels that a stronger group has taken
  Coverage pixels;
};

// A chroma block is the pixels that share their chroma samples. It is hidden whole or not at all.
struct ChromaGrid {
  Size block;
  Rect frame;  // rounded up to whole blocks

  explicit ChromaGrid(const Picture& picture);

  // The blocks of the frame that `rect` touches.
  Rect cover(const Rect& rect) const { return rect.intersection(frame).widened_to(block); }
  // Grows a set of blocks by at least so many pixels in every direction, within the frame.
  Coverage dilate(const Coverage& pixels, int by) const;
};

// Returns the groups from the strongest to the weakest. They may still overlap.
std::vector<Group> group_regions(const Device& device, const ChromaGrid& grid,
                                 std::span<const Region> regions, Style style, Shape shape);

// Removes from each group the pixels of all groups before it.
void resolve_overlaps(const Device& device, std::vector<Group>& groups);

// The union of the groups.
Coverage pixels_of(std::span<const Group> groups);

}  // namespace cudafx::detail::redact
