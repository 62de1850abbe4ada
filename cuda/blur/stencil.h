// Which pixels a region covers.
#pragma once

#include "core/geometry.h"

namespace cudafx {

// Coverage goes by blocks of the pixels that share chroma samples, so that all planes agree.
struct Stencil {
  Rect bounds;   // clipped to the frame and grown to whole blocks
  Rect ellipse;  // the box, unclipped, of an elliptical region; otherwise empty

  // Whether the block at this corner has a pixel whose centre is inside.
  constexpr bool covers(int x, int y, Size block) const {
    if (x < bounds.x || x >= bounds.right() || y < bounds.y || y >= bounds.bottom()) return false;
    if (ellipse.empty()) return true;
    const double width = ellipse.width;
    const double height = ellipse.height;
    const double across = nearest_offset(x, block.width, ellipse.x, ellipse.width) * height;
    const double down = nearest_offset(y, block.height, ellipse.y, ellipse.height) * width;
    return across * across + down * down <= width * height * (width * height);
  }

 private:
  // Twice the distance from the ellipse's centre to the block's nearest pixel centre.
  static constexpr int nearest_offset(int first, int count, int start, int length) {
    const int nearest = clamp(start + length / 2, first, first + count - 1);
    return 2 * (nearest - start) + 1 - length;
  }
};

// The part of a plane, or of one field or eye of it, that a patch may write.
struct Mask {
  int first_stencil = 0;  // the patch's own, followed by those of stronger regions that overlap it
  int stencil_count = 0;  // 0 masks nothing
  int x_shift = 0;
  int y_shift = 0;
  int row_step = 1;   // 2 in a field
  int first_row = 0;  // of the field or eye, in the whole plane
  int first_column = 0;
  Size block{1, 1};

  constexpr bool allows(const Stencil* stencils, int x, int y) const {
    const int left = ((x + first_column) << x_shift) & -block.width;
    const int top = ((y * row_step + first_row) << y_shift) & -block.height;
    for (int i = 0; i < stencil_count; ++i) {
      if (stencils[first_stencil + i].covers(left, top, block) != (i == 0)) return false;
    }
    return true;
  }
};

}  // namespace cudafx
