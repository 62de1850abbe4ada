// Object removal. The search needs no special case for it: in every row that still has part of an
// object, all other pixels are marked as protected, which forces the seams through the object.
#pragma once

#include "core/coverage.h"
#include "seamcarve/temporal.h"

namespace cudafx::detail::seamcarve {

// A set of pixels in carving coordinates, with a copy on the device.
struct Region {
  Coverage pixels;
  CoverageView view;

  Region(Scratch& scratch, Coverage set)
      : pixels(std::move(set)),
        view{scratch.copy_of(pixels.rects()), static_cast<int>(pixels.rects().size())} {}
};

// Removes seams until nothing is left of `objects`, or no seam makes progress. It synchronises with
// a GPU.
CarveResult remove_objects(Device& device, WorkImage& image, const Region& objects,
                           const Region& protection, Energy energy);

// Counts the pixels of a set that each row of the work image still has.
struct CountRemaining {
  WorkImage image;
  CoverageView set;
  int* counts;

  constexpr void operator()(int y, int /*unused*/) const {
    const auto column_of = [&](int source) {
      return partition_point(image.width, [&](int x) { return image.row(y)[x].source() < source; });
    };
    int count = 0;
    set.for_each_run(y, 0, kMaxCarvedSide,
                     [&](int begin, int end) { count += column_of(end) - column_of(begin); });
    counts[y] = count;
  }
};

// Sets the protection bits of the rows from `first_y` on.
struct ProtectAllButObjects {
  WorkImage image;
  CoverageView objects;
  CoverageView protection;
  const int* counts;  // of object pixels by row; null restores the real protection
  int first_y;

  constexpr void operator()(int x, int dy) const {
    const int y = first_y + dy;
    WorkPixel& pixel = image.row(y)[x];
    const int source = pixel.source();
    const bool is_protected = counts != nullptr && counts[y] > 0 ? !objects.contains(source, y)
                                                                 : protection.contains(source, y);
    pixel = WorkPixel::of(pixel.gray(), pixel.penalty(), is_protected, source);
  }
};

}  // namespace cudafx::detail::seamcarve
