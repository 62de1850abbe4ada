#include "seamcarve/removal.h"

#include <numeric>
#include <utility>

#include "seamcarve/passes.h"

namespace cudafx {

Outcome remove_objects(Device& device, Sheet& sheet, const Marked& objects,
                       const Marked& protection, Energy energy) {
  const TraceScope trace(device, "remove objects");
  Scratch scratch(device);
  int* const counts = scratch.array<int>(sheet.lines);
  std::vector<int> by_line(sheet.lines);
  const auto count = [&](const Marked& set) {
    for_each(device, {sheet.lines, 1}, CountMarked{sheet, set.view, counts});
    device.read(by_line.data(), counts, std::span(by_line).size_bytes());
    return std::reduce(by_line.begin(), by_line.end());
  };
  const Rect& bounds = objects.pixels.bounds();
  const auto protect = [&](const int* object_counts) {
    for_each(device, {sheet.length, bounds.height},
             ProtectAllButObjects{sheet, objects.view, protection.view, object_counts, bounds.y});
  };

  const int protected_at_first = count(protection);
  int left = count(objects);
  // Two pixels must stay, for there to be a seam to widen by.
  for (int before = INT32_MAX; left > 0 && left < before && sheet.length > 2;) {
    // No line can run out of the object sooner, so the protection holds for as many seams.
    int seams = sheet.length - 2;
    for (const int in_line : by_line) seams = in_line > 0 ? min(seams, in_line) : seams;
    protect(counts);
    shorten(device, sheet, sheet.length - seams, {CarveMode::Exact, energy}, true);
    before = std::exchange(left, count(objects));
  }
  protect(nullptr);
  return {count(protection) == protected_at_first, left == 0};
}

}  // namespace cudafx
