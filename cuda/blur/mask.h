#pragma once

#include "core/coverage.h"

namespace cudafx::detail::blur {

// Which texels a patch may write. The mask is a Coverage in pixels of the frame, so that all planes
// can share it. It consists of whole chroma blocks, so that no texel is only partly in it.
struct WriteMask {
  // The coverage, as a range of the batch's `mask_rects`. Without any, every texel may be written.
  int first_rect = 0;
  int rect_count = 0;

  // How the patch's texels map to the frame's pixels.
  int x_shift = 0;  // the plane's subsampling
  int y_shift = 0;
  int row_step = 1;   // 2 in a field
  int first_row = 0;  // where the field or eye starts in the whole plane
  int first_column = 0;

  constexpr CoverageView view(const Rect* rects) const { return {rects + first_rect, rect_count}; }

  constexpr Rect pixels_of(int x, int y) const {
    return {(x + first_column) << x_shift, (y * row_step + first_row) << y_shift, 1 << x_shift,
            1 << y_shift};
  }

  // Calls `work(begin, end)` for each writable run of texels in row `y`, from `begin` to `end`.
  template <class Work>
  constexpr void for_each_run(const Rect* rects, int y, int begin, int end,
                              const Work& work) const {
    if (rect_count == 0) return work(begin, end);
    const Rect first = pixels_of(begin, y);
    view(rects).for_each_run(first.y, first.x, pixels_of(end, y).x, [&](int left, int right) {
      work((left >> x_shift) - first_column, (right >> x_shift) - first_column);
    });
  }
};

}  // namespace cudafx::detail::blur
