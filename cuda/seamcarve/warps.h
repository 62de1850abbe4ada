// The step that reduces a carving's map to a LineMesh.
#pragma once

#include "core/mesh.h"
#include "seamcarve/steps.h"

namespace cudafx {

// Positions rise along a line, so a tile's range lies between its first column and its last.
struct BoundTile {
  SourceMap map;
  int lines = 0;
  Size tile;
  int tiles_per_line = 0;
  LineMesh::Range* sources = nullptr;

  constexpr void operator()(int column, int row) const {
    const int first_place = column * tile.width;
    const int last_place = min(first_place + tile.width, map.length) - 1;
    int least = INT32_MAX;
    int most = 0;
    for (int line = row * tile.height; line < min((row + 1) * tile.height, lines); ++line) {
      least = min(least, map.at(first_place, line));
      most = max(most, map.at(last_place, line));
    }
    sources[row * tiles_per_line + column] = {
        static_cast<int16_t>(least / SourceMap::kOne),
        static_cast<int16_t>(ceil_div(most, SourceMap::kOne))};
  }
};

}  // namespace cudafx
