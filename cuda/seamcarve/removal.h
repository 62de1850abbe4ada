// Carving an object away. The search knows nothing of that: in every line that has some of the
// object left, all else counts as protected.
#pragma once

#include "core/coverage.h"
#include "seamcarve/past.h"

namespace cudafx {

// A set of pixels by place and line, on the host and on the device.
struct Marked {
  Coverage pixels;
  CoverageView view;

  Marked(Scratch& scratch, Coverage set)
      : pixels(std::move(set)),
        view{scratch.copy_of(pixels.rects()), static_cast<int>(pixels.rects().size())} {}
};

// Takes seams until none of `objects` is left, or no more can be had. It waits for a GPU.
Outcome remove_objects(Device& device, Sheet& sheet, const Marked& objects,
                       const Marked& protection, Energy energy);

// How many of a set's pixels each line of the sheet still has.
struct CountMarked {
  Sheet sheet;
  CoverageView set;
  int* counts;

  constexpr void operator()(int line, int /*unused*/) const {
    const auto place_of = [&](int source) {
      return partition_point(sheet.length,
                             [&](int x) { return sheet.line(line)[x].source() < source; });
    };
    int count = 0;
    set.for_each_run(line, 0, kMaxCarvedSide,
                     [&](int begin, int end) { count += place_of(end) - place_of(begin); });
    counts[line] = count;
  }
};

struct ProtectAllButObjects {
  Sheet sheet;
  CoverageView objects;
  CoverageView protection;
  const int* counts;  // of the objects; null to protect only what really is
  int first_line;

  constexpr void operator()(int x, int down) const {
    const int line = first_line + down;
    Spot& spot = sheet.line(line)[x];
    const int source = spot.source();
    const bool is_protected = counts != nullptr && counts[line] > 0
                                  ? !objects.contains(source, line)
                                  : protection.contains(source, line);
    spot = Spot::of(spot.gray(), spot.penalty(), is_protected, source);
  }
};

}  // namespace cudafx
