#include "core/mesh.h"

#include <algorithm>
#include <span>

namespace cudafx {

Rect with_overhang(const Rect& moved, const Rect& original, Size frame) {
  if (moved.empty()) return {};
  return Rect::between(moved.x + min(original.x, 0), moved.y + min(original.y, 0),
                       moved.right() + max(original.right() - frame.width, 0),
                       moved.bottom() + max(original.bottom() - frame.height, 0));
}

LineMesh LineMesh::between(int from_width, int to_width, bool vertical) {
  constexpr int kTileWidth = 4;
  LineMesh mesh{vertical, to_width, {kTileWidth, kMaxSide}, {}};
  const int removed = from_width - to_width;
  for (int x = 0; x < to_width; x += kTileWidth) {
    mesh.sources.push_back({static_cast<int16_t>(x + min(removed, 0)),
                            static_cast<int16_t>(x + kTileWidth - 1 + max(removed, 0))});
  }
  return mesh;
}

Rect LineMesh::image_of(const Rect& rect) const {
  if (rect.empty()) return {};
  const Rect wanted = oriented(rect, vertical);
  const size_t tiles = tiles_per_row();
  Rect image;
  for (int row = wanted.y / tile.height; row * tile.height < wanted.bottom(); ++row) {
    const auto ranges = std::span(sources).subspan(row * tiles, tiles);
    const auto column_of = [&](auto found) {
      return min(static_cast<int>(found - ranges.begin()) * tile.width, width);
    };
    const int begin = column_of(std::ranges::lower_bound(ranges, wanted.x, {}, &Range::last));
    const int end = column_of(std::ranges::lower_bound(ranges, wanted.right(), {}, &Range::first));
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
