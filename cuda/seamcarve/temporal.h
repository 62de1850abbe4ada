// Temporal coherence in the live mode: what it remembers of previous frames, and the penalties that
// it adds to the pixels' energy as a result.
#pragma once

#include "seamcarve/foreground.h"

namespace cudafx::detail::seamcarve {

// For each pixel of a carved work image, the column that it had before carving.
struct KeptPixels {
  int16_t* sources = nullptr;
  int width = 0;

  constexpr int16_t* row(int y) const { return sources + ptrdiff_t{y} * width; }
};

// What is remembered of one input pixel.
struct PixelHistory {
  uint8_t gray;
  uint8_t bits;  // bit 0: whether it was kept; above that, how much its gray changed

  static constexpr PixelHistory of(int gray, int change) {
    return {static_cast<uint8_t>(gray), static_cast<uint8_t>(2 * min(change, 127))};
  }
  constexpr bool was_kept() const { return bits % 2 != 0; }
  constexpr int change() const { return bits / 2; }
};

// The penalty for removing a pixel, in kPenaltyUnit, by what the previous frame did with it.
struct Penalties {
  uint8_t if_removed;
  uint8_t if_kept;
};

// What the steps pass to each other and to the next frame. It stays on the device, so the host
// never waits for it.
struct SceneState {
  Foreground foreground;
  CellGrid<Penalties> penalties;
  // How much longer each column is in a subject's wake.
  std::array<uint8_t, kGridWidth> wake_frames;
  // Decaying peaks of two measurements of SceneChange.
  int recent_mismatch;
  int recent_changed;
  bool starts_shot;
  bool reuses_seams;  // the verdict of SeamUpdateBenefit
};

// The live mode's state for one direction, as the steps see it. If `pixels` is null, each frame is
// carved on its own.
struct TemporalState {
  static constexpr int kScaleBits = 20;

  PixelHistory* pixels = nullptr;
  SceneState* scene = nullptr;
  Size size;           // of the work image before carving
  Size grid_scale;     // cells of the coarse grid per pixel, in fixed point
  bool valid = false;  // the state describes the previous frame
  int inertia = 0;     // see kMaxInertia
  int hysteresis = 0;  // see kMaxHysteresis

  static constexpr Size grid_scale_for(Size size) {
    return {(kGridWidth << kScaleBits) / size.width, (kGridHeight << kScaleBits) / size.height};
  }
  constexpr int grid_x_of(int x) const { return x * grid_scale.width >> kScaleBits; }
  constexpr int grid_y_of(int y) const { return y * grid_scale.height >> kScaleBits; }

  constexpr PixelHistory& at(int x, int y) const { return pixels[ptrdiff_t{y} * size.width + x]; }
  constexpr bool continues_shot() const { return valid && !scene->starts_shot; }
  constexpr bool reuses_seams() const {
    return hysteresis > 0 && continues_shot() && scene->reuses_seams;
  }
};

// Sets the penalties of one column of the coarse grid.
struct SetPenalties {
  SceneState* scene;
  int change_penalty;  // in energy, for removing a pixel that the previous frame kept
  int limit;           // in kPenaltyUnit
  bool is_forward;

  constexpr void operator()(int x, int /*unused*/) const {
    const Foreground& grid = scene->foreground;
    const bool starts_shot = scene->starts_shot;
    int weight = 0;
    for (int y = 0; y < kGridHeight; ++y) weight += grid.weights[y][x];
    uint8_t& wake = scene->wake_frames[x];
    wake = grid.restarts                           ? 0
           : weight >= 2 * Foreground::kFullWeight ? kWakeFrames
                                                   : max(wake - 1, 0);
    const int on_plain_ground = change_penalty / (wake > 0 ? kWakeDiscount : 1);
    const auto stored = [&](int energy) {
      return static_cast<uint8_t>(min(ceil_div(energy, kPenaltyUnit), limit));
    };
    for (int y = 0; y < kGridHeight; ++y) {
      const int detail = grid.detail[y][x];
      // Nothing has moved yet in the first frame of a shot, and forward energy lets a seam cross
      // the top and the bottom of a plain subject at no cost. Detail then stands in for the
      // subjects.
      const int subject = kSubjectPenalty / Foreground::kFullWeight *
                          (starts_shot && is_forward ? detail : grid.weights[y][x]);
      const int change = starts_shot
                             ? 0
                             : min(on_plain_ground + kDetailSurcharge * detail * change_penalty,
                                   kChangePenaltyLimit);
      scene->penalties[y][x] = {stored(subject), stored(subject + change)};
    }
  }
};

// Records which pixels this frame keeps: those of the new seams, unless the previous seams are
// reused.
struct RecordKept {
  WorkImage image;
  KeptPixels kept;
  TemporalState state;

  constexpr void operator()(int x, int y) const {
    int16_t& source = kept.row(y)[x];
    if (!state.reuses_seams()) source = static_cast<int16_t>(image.row(y)[x].source());
    if (state.pixels != nullptr) state.at(source, y).bits |= 1;
  }
};

}  // namespace cudafx::detail::seamcarve
