// Content-aware resizing by seam carving (Avidan and Shamir, 2007). docs/cudaseamcarve.md defines
// the results, which are the same on both back ends.
#pragma once

#include <array>
#include <mutex>
#include <span>
#include <vector>

#include "core/device.h"
#include "core/mesh.h"
#include "picture/picture.h"

namespace cudafx {

inline constexpr int kMaxCarvedSide = 8192;

// The most that a side can be widened to.
constexpr int max_widened_side(int side) {
  return min(side + side / 2, kMaxCarvedSide);
}

enum class CarveMode : uint8_t {
  Live,   // many seams in each pass, kept coherent with the previous frames
  Exact,  // one seam at a time, and each frame on its own
};

enum class Energy : uint8_t { Sobel, Forward };

struct CarveParams {
  CarveMode mode = CarveMode::Live;
  Energy energy = Energy::Sobel;
  double stability = 0.5;  // from 0 to 1; only CarveMode::Live uses it
};

// What the seams should do about a box.
enum class BoxRole : uint8_t {
  None,
  Protected,
  Removed,  // except where a protected box overlaps it
};

// A rectangle to follow through the carving. carve() replaces `rect` by the bounds of what is left
// of it, which may be empty. A box that reached beyond the frame still does so by as much.
struct CarvedBox {
  Rect rect;
  BoxRole role = BoxRole::None;
};

struct CarveResult {
  bool protected_kept = true;   // no seam crossed a protected box
  bool objects_removed = true;  // nothing is left of the boxes to remove

  void operator&=(const CarveResult& other) {
    protected_kept &= other.protected_kept;
    objects_removed &= other.objects_removed;
  }
};

// Carves one stream. It owns device memory, so it must be destroyed before the device.
class SeamCarver {
 public:
  // Both frames must have the same format. Each side of `out` must be from 1 to max_widened_side()
  // of the input's, and no eye may be empty. The call synchronises with a GPU only if there are
  // boxes.
  CarveResult carve(Device& device, const Picture& in, const Picture& out,
                    const CarveParams& params, std::span<CarvedBox> boxes);

  // Returns where the last carve() put the pixels of one eye. With `reads_map` the mesh follows the
  // actual seams, which synchronises with a GPU. Otherwise it is wide enough for any seams that
  // could have been removed.
  Mesh last_mesh(Device& device, int eye, bool reads_map) const;

  // Makes the next frame independent of the previous ones.
  void forget();
  // Does the same, and frees the device memory.
  void release();

  // Returns the input position of a pixel of the last output. Any thread may call this, even during
  // carve().
  std::array<double, 2> source_of(const Device& device, int x, int y) const;

 private:
  // What carving in one direction keeps between frames. Sizes are in carving coordinates, in which
  // the picture is transposed when its height is carved.
  struct History {
    int target = 0;  // the width after carving
    int height = 0;
    Memory map;            // a SourceMap
    Memory pixel_history;  // a PixelHistory for each input pixel
    Memory kept;           // the KeptPixels
    Memory scene_state;    // a SceneState
    bool has_map = false;
    bool valid = false;        // the next frame may rely on this state
    bool had_removal = false;  // if so, `kept` is stale and the map is no guide to the next one
  };

  struct Eye {
    Rect source;
    Rect destination;
    std::array<History, 2> histories;  // for the width and for the height
  };

  CarveResult carve_eye(Device& device, const Picture& in, const Picture& out, Eye& eye,
                        const CarveParams& params, std::span<CarvedBox> boxes);
  CarveResult carve_direction(Device& device, const Picture& in, const Picture& out, bool vertical,
                              bool removes, History& history, const CarveParams& params,
                              std::span<CarvedBox> boxes);

  // Held while anything that source_of() reads is changed, but never during the search for seams.
  mutable std::mutex maps_mutex_;
  std::array<Eye, 2> eyes_;
};

}  // namespace cudafx
