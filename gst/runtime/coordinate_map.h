// A CoordinateMap describes where an element puts the parts of its input. Boxes, masks and overlays
// are mapped forward through it, and navigation events backward.
#pragma once

#include <vector>

#include "core/coverage.h"
#include "core/mesh.h"

namespace cudafx::gst {

// A half-open range of input views.
struct ViewRange {
  int first = 0;
  int end = 1;

  bool contains(int view) const { return view >= first && view < end; }
};

// One path that pixels take from the input to the output. A route points into its CoordinateMap.
struct Route {
  static constexpr Rect kEverywhere =
      Rect::between(-kMaxCoordinate, -kMaxCoordinate, kMaxCoordinate, kMaxCoordinate);

  // A route with neither a placement nor a mesh is the identity.
  const Placement* placement = nullptr;
  const Mesh* mesh = nullptr;
  Rect to = kEverywhere;  // The route writes these pixels of the output.
  bool is_copy = false;
  int spread = 0;  // A blur along the route smears each pixel by this many pixels.

  // Returns whether the route reads any pixel of `rect`.
  bool takes(const Rect& rect) const;
  // Maps a rectangle to the output, rounding outward. The result is not clipped, because the
  // ellipse inscribed in a clipped box would be a different one.
  Rect image_of(const Rect& rect) const;
  Orientation orientation() const {
    return placement != nullptr ? placement->orientation : Orientation{};
  }
};

struct CoordinateMap {
  // A second place where the picture appears, such as a blurred border.
  struct Copy {
    Placement placement;
    Rect within;  // Only this part of the placement is visible.
    int spread = 0;
  };
  struct Blend {
    float opacity = 1;
    bool is_opaque = true;  // An opaque layer hides everything under it.
  };

  // The parts are in z-order, lowest first. A map without parts is the identity.
  std::vector<Placement> parts{};
  std::vector<Blend> blends{};  // If the parts are a mixer's layers, each has a blend.
  std::vector<Copy> copies{};
  // If there are meshes, they define the mapping and `parts` only approximates it.
  std::vector<Mesh> meshes{};

  // Returns all routes that pixels of these views take.
  std::vector<Route> routes(ViewRange views) const;
  // Returns only the routes through `parts`.
  std::vector<Route> routes_of_parts(ViewRange views) const;

  // Returns the pixels of a route that no higher layer covers, or that no opaque one does.
  Coverage uncovered(const Route& route, bool only_by_opaque) const;
  float opacity_of(const Route& route) const;

  // Maps a point of the output back to the input.
  Point source_of(Point point) const;
};

}  // namespace cudafx::gst
