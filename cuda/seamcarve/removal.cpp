#include "seamcarve/removal.h"

#include <numeric>
#include <utility>

#include "seamcarve/passes.h"

namespace cudafx::detail::seamcarve {

CarveResult remove_objects(Device& device, WorkImage& image, const Region& objects,
                           const Region& protection, Energy energy) {
  const TraceScope trace(device, "remove objects");
  Scratch scratch(device);
  int* const counts = scratch.array<int>(image.height);
  std::vector<int> row_counts(image.height);
  const auto count = [&](const Region& set) {
    for_each(device, {image.height, 1}, CountRemaining{image, set.view, counts});
    device.read(row_counts.data(), counts, std::span(row_counts).size_bytes());
    return std::reduce(row_counts.begin(), row_counts.end());
  };
  const Rect& bounds = objects.pixels.bounds();
  const auto protect = [&](const int* object_counts) {
    for_each(device, {image.width, bounds.height},
             ProtectAllButObjects{image, objects.view, protection.view, object_counts, bounds.y});
  };

  const int protected_at_first = count(protection);
  int remaining = count(objects);
  // Two columns must stay, so that there is still a seam to widen by.
  for (int before = INT32_MAX; remaining > 0 && remaining < before && image.width > 2;) {
    // No row can run out of object pixels in fewer seams than this, so the protection bits stay
    // valid for all of them.
    int seams = image.width - 2;
    for (const int in_row : row_counts) seams = in_row > 0 ? min(seams, in_row) : seams;
    protect(counts);
    carve_to_width(device, image, image.width - seams, {CarveMode::Exact, energy}, true);
    before = std::exchange(remaining, count(objects));
  }
  protect(nullptr);
  return {count(protection) == protected_at_first, remaining == 0};
}

}  // namespace cudafx::detail::seamcarve
