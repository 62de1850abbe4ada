#pragma once

#include "core/coverage.h"

namespace cudafx {

// Which of its texels a patch may write. That goes by the frame's pixels, in whole blocks of those
// that share chroma samples, so that all planes agree.
struct Mask {
  int first_rect = 0;  // among those of the batch
  int rect_count = 0;  // 0 masks nothing
  int x_shift = 0;
  int y_shift = 0;
  int row_step = 1;   // 2 in a field
  int first_row = 0;  // of the field or eye, in the whole plane
  int first_column = 0;

  constexpr CoverageView view(const Rect* rects) const { return {rects + first_rect, rect_count}; }

  constexpr Rect pixels_of(int x, int y) const {
    return {(x + first_column) << x_shift, (y * row_step + first_row) << y_shift, 1 << x_shift,
            1 << y_shift};
  }

  // Calls `work(begin, end)` for each stretch of row `y` that may be written, within those limits.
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

}  // namespace cudafx
