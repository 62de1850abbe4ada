// Where an element puts the parts of its input. Boxes and overlays follow it, and navigation goes
// back along it.
#pragma once

#include <vector>

#include "core/coverage.h"
#include "core/mesh.h"

namespace cudafx::gst {

// The input views from `first` up to `end`.
struct ViewRange {
  int first = 0;
  int end = 1;

  bool contains(int view) const { return view >= first && view < end; }
};

// One way by which pixels get from the input to the output. It points into its CoordinateMap.
struct Route {
  static constexpr Rect kEverywhere =
      Rect::between(-kMaxCoordinate, -kMaxCoordinate, kMaxCoordinate, kMaxCoordinate);

  const Placement* placement = nullptr;  // with neither of these, every pixel stays where it is
  const Mesh* warp = nullptr;
  Rect to = kEverywhere;  // the pixels of the output that it writes
  bool is_copy = false;
  int spread = 0;  // how far a blur on the way smears each pixel

  // Whether it takes any pixel of `rect`.
  bool takes(const Rect& rect) const;
  // Rounded outward and not clipped, since the ellipse in a clipped box is another.
  Rect image_of(const Rect& rect) const;
  Orientation orientation() const {
    return placement != nullptr ? placement->orientation : Orientation{};
  }
};

struct CoordinateMap {
  // A place where the picture shows once more, such as a blurred border.
  struct Copy {
    Placement placement;
    Rect within;  // the part of the placement that shows
    int spread = 0;
  };
  struct Blend {
    float opacity = 1;
    bool is_opaque = true;  // nothing under it shows
  };

  std::vector<Placement> parts;  // from the lowest up. With none, every pixel stays where it is
  std::vector<Blend> blends{};   // for each part, if they are layers
  std::vector<Copy> copies{};
  std::vector<Mesh> warps{};  // if there are any, they say where pixels go, and `parts` is a guess

  // All the ways that pixels of these views take.
  std::vector<Route> routes(ViewRange views) const;
  // Only those of `parts`.
  std::vector<Route> routes_of_parts(ViewRange views) const;

  // What the higher layers leave of a route's pixels: all layers, or only the opaque ones.
  Coverage uncovered(const Route& route, bool only_by_opaque) const;
  float opacity_of(const Route& route) const;

  Point source_of(Point point) const;
};

}  // namespace cudafx::gst
