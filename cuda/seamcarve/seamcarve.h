// Content-aware resizing. docs/cudaseamcarve.md defines the results, which are the same on both
// back ends.
#pragma once

#include <array>
#include <mutex>
#include <span>
#include <vector>

#include "core/device.h"
#include "core/mesh.h"

namespace cudafx {

inline constexpr int kMaxCarvedSide = 8192;

constexpr int most_widened(int side) {
  return min(side + side / 2, kMaxCarvedSide);
}

enum class CarveMode : uint8_t {
  Live,   // many seams a pass, steadied by the frames before
  Exact,  // one seam at a time, each frame alone
};

enum class Energy : uint8_t { Sobel, Forward };

struct CarveParams {
  CarveMode mode = CarveMode::Live;
  Energy energy = Energy::Sobel;
  double stability = 0.5;  // 0 to 1, for CarveMode::Live
};

enum class Wish : uint8_t {
  None,
  Protected,
  Removed,  // but for what is protected of it
};

// A rectangle to follow through the carving.
struct CarvedBox {
  // Ends up as the bounds of what is left of it, which may be empty. It still reaches as far beyond
  // the frame as it did.
  Rect rect;
  Wish wish = Wish::None;
};

struct Outcome {
  bool protected_kept = true;
  bool objects_gone = true;

  void operator&=(const Outcome& other) {
    protected_kept &= other.protected_kept;
    objects_gone &= other.objects_gone;
  }
};

// Carves one stream. It keeps memory of the device, and so must go before the device does.
class SeamCarver {
 public:
  // The frames have one format. Each side of `out` is from 1 to most_widened() of the input's,
  // and no eye is empty.
  // Waits for a GPU only if there are boxes.
  Outcome carve(Device& device, const Picture& in, const Picture& out, const CarveParams& params,
                std::span<CarvedBox> boxes);

  // Where the last carve() put the pixels of an eye. Measuring that waits for a GPU. Without it,
  // the result allows for any seams that could have been taken.
  Mesh last_warp(Device& device, int eye, bool measures) const;

  // Makes the next frame independent of those before it.
  void forget();
  // The same, and frees the device's memory.
  void release();

  // Where a pixel of the last output came from. Any thread may ask, also during carve().
  std::array<double, 2> source_of(const Device& device, int x, int y) const;

 private:
  // What one direction keeps between frames.
  struct History {
    int target = 0;
    int lines = 0;
    Memory map;
    Memory pixels;
    Memory kept;
    Memory findings;
    bool has_map = false;
    bool valid = false;
    bool had_removal = false;  // then `kept` is stale, and the map no guide to the next
  };

  struct Eye {
    Rect from;
    Rect to;
    std::array<History, 2> histories;  // width, height
  };

  Outcome carve_eye(Device& device, const Picture& in, const Picture& out, Eye& eye,
                    const CarveParams& params, std::span<CarvedBox> boxes);
  Outcome carve_direction(Device& device, const Picture& in, const Picture& out, bool vertical,
                          bool removes, History& history, const CarveParams& params,
                          std::span<CarvedBox> boxes);

  // Held while anything that source_of() reads is changed, and never during the search for seams.
  mutable std::mutex maps_mutex_;
  std::array<Eye, 2> eyes_;
};

}  // namespace cudafx
