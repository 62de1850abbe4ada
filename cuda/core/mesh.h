// Where seam carving has moved a picture's pixels, coarsely enough to be kept on the host.
#pragma once

#include <vector>

#include "core/geometry.h"

namespace cudafx {

// Between picture coordinates and places along lines, either way. Vertical lines are columns.
inline Rect oriented(const Rect& rect, bool vertical) {
  return vertical ? Rect{rect.y, rect.x, rect.height, rect.width} : rect;
}

// Extends a warped rectangle by as much as the original reached beyond its frame.
Rect with_overhang(const Rect& warped, const Rect& original, Size frame);

// A warp along the rows, or along the columns. The output is cut into tiles, and each tile
// has the range of input positions that show in it. Those never decrease along a line.
struct LineMesh {
  struct Range {
    int16_t first;
    int16_t last;
  };

  bool vertical = false;
  int length = 0;              // of the output's lines
  Size tile;                   // by place and line
  std::vector<Range> sources;  // by line of tiles, and then by place

  int tiles_per_line() const { return ceil_div(length, tile.width); }

  // A warp that is known only to have removed or added pixels somewhere in each line.
  static LineMesh between(int from_length, int to_length, bool vertical);

  // The bounds of the tiles that show any of `rect`, which lies within the input.
  Rect image_of(const Rect& rect) const;
};

struct Mesh {
  Rect from;
  Rect to;
  std::vector<LineMesh> steps;

  // At least all that shows of `rect`, or nothing. It reaches as far beyond `to` as `rect` does
  // beyond `from`.
  Rect image_of(const Rect& rect) const;
};

}  // namespace cudafx
