// Where seam carving has moved a picture's pixels, as a mesh that is coarse enough to keep on the
// host.
#pragma once

#include <vector>

#include "core/geometry.h"

namespace cudafx {

// Converts between picture coordinates and carving coordinates, in either direction. In carving
// coordinates pixels move along rows, so the picture is transposed if they move vertically.
inline Rect oriented(const Rect& rect, bool vertical) {
  return vertical ? Rect{rect.y, rect.x, rect.height, rect.width} : rect;
}

// Extends `moved` by as much as `original` reached beyond its frame.
Rect with_overhang(const Rect& moved, const Rect& original, Size frame);

// A displacement along the rows, or along the columns, in carving coordinates. The output is cut
// into tiles, and each tile has the range of input columns that show in it. The ranges never
// decrease along a row.
struct LineMesh {
  struct Range {
    int16_t first;
    int16_t last;
  };

  bool vertical = false;
  int width = 0;  // of the output
  Size tile;
  std::vector<Range> sources;  // one for each tile, in row-major order

  int tiles_per_row() const { return ceil_div(width, tile.width); }

  // The mesh for when all that is known is that pixels were removed from, or added to, each row.
  static LineMesh between(int from_width, int to_width, bool vertical);

  // Returns the bounds of the tiles that show any of `rect`, which must lie within the input.
  Rect image_of(const Rect& rect) const;
};

// The displacement of one eye from its place in the input to its place in the output.
struct Mesh {
  Rect from;
  Rect to;
  std::vector<LineMesh> steps;  // applied in order

  // Returns a rectangle that contains all that shows of `rect`, or an empty one if nothing does. It
  // reaches as far beyond `to` as `rect` does beyond `from`.
  Rect image_of(const Rect& rect) const;
};

}  // namespace cudafx
