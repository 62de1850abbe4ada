#include "core/mesh.h"

#include <algorithm>
#include <span>

namespace cudafx {

Rect with_overhang(const Rect& warped, const Rect& original, Size frame) {
  if (warped.empty()) return {};
  return Rect::between(warped.x + min(original.x, 0), warped.y + min(original.y, 0),
                       warped.right() + max(original.right() - frame.width, 0),
                       warped.bottom() + max(original.bottom() - frame.height, 0));
}

LineMesh LineMesh::between(int from_length, int to_length, bool vertical) {
  constexpr int kTileLength = 4;
  LineMesh warp{vertical, to_length, {kTileLength, kMaxSide}, {}};
  const int removed = from_length - to_length;
  for (int x = 0; x < to_length; x += kTileLength) {
    warp.sources.push_back({static_cast<int16_t>(x + min(removed, 0)),
                            static_cast<int16_t>(x + kTileLength - 1 + max(removed, 0))});
  }
  return warp;
}

Rect LineMesh::image_of(const Rect& rect) const {
  if (rect.empty()) return {};
  const Rect wanted = oriented(rect, vertical);
  const size_t tiles = tiles_per_line();
  Rect image;
  for (int line = wanted.y / tile.height; line * tile.height < wanted.bottom(); ++line) {
    const auto ranges = std::span(sources).subspan(line * tiles, tiles);
    const auto place_of = [&](auto found) {
      return min(static_cast<int>(found - ranges.begin()) * tile.width, length);
    };
    const int begin = place_of(std::ranges::lower_bound(ranges, wanted.x, {}, &Range::last));
    const int end = place_of(std::ranges::lower_bound(ranges, wanted.right(), {}, &Range::first));
    image = image.joined(Rect::between(begin, wanted.y, end, wanted.bottom()));
  }
  return oriented(image, vertical);
}

Rect Mesh::image_of(const Rect& rect) const {
  const Rect local = rect.moved(-from.x, -from.y);
  Rect image = local.intersection(Rect::of(from.size()));
  for (const LineMesh& step : steps) image = step.image_of(image);
  return with_overhang(image.moved(to.x, to.y), local, from.size());
}

}  // namespace cudafx
