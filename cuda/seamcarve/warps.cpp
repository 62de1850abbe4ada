#include "seamcarve/warps.h"

namespace cudafx {
namespace {

// At most 64 KiB come back from the GPU, and a tile is under 1% of the picture's side.
constexpr int kMostTilesEachWay = 128;

LineMesh read_warp(Device& device, const SourceMap& map, int lines, bool vertical) {
  // Even sides keep a chroma sample in the tile of the luma sample whose position it follows.
  const auto side = [](int length) { return round_up(ceil_div(length, kMostTilesEachWay), 2); };
  LineMesh warp{vertical, map.length, {side(map.length), side(lines)}, {}};
  const Size tiles{warp.tiles_per_line(), ceil_div(lines, warp.tile.height)};
  warp.sources.resize(static_cast<size_t>(tiles.width) * tiles.height);
  Scratch scratch(device);
  const BoundTile step{map, lines, warp.tile, tiles.width,
                       scratch.array<LineMesh::Range>(warp.sources.size())};
  for_each(device, tiles, step);
  device.read(warp.sources.data(), step.sources, std::span(warp.sources).size_bytes());
  return warp;
}

}  // namespace

Mesh SeamCarver::last_warp(Device& device, int eye_index, bool measures) const {
  const Eye& eye = eyes_[eye_index];
  Mesh warp{eye.from, eye.to, {}};
  for (const bool vertical : {false, true}) {
    const History& history = eye.histories[vertical];
    if (!history.has_map) continue;
    const SourceMap map{reinterpret_cast<int32_t*>(history.map.get()), history.target};
    warp.steps.push_back(
        measures || history.had_removal
            ? read_warp(device, map, history.lines, vertical)
            : LineMesh::between(vertical ? eye.from.height : eye.from.width, map.length, vertical));
  }
  return warp;
}

}  // namespace cudafx
