// What live carving remembers of earlier frames, and the penalties that follow from it.
#pragma once

#include "seamcarve/foreground.h"

namespace cudafx {

// For each place along each line of a carved sheet, where it was before carving.
struct KeptPixels {
  int16_t* sources = nullptr;
  int length = 0;

  constexpr int16_t* line(int y) const { return sources + ptrdiff_t{y} * length; }
};

struct PastPixel {
  uint8_t gray;
  uint8_t notes;  // whether it was kept, below how much it had changed

  static constexpr PastPixel of(int gray, int change) {
    return {static_cast<uint8_t>(gray), static_cast<uint8_t>(2 * min(change, 127))};
  }
  constexpr bool was_kept() const { return notes % 2 != 0; }
  constexpr int change() const { return notes / 2; }
};

// For removing a pixel, in kPenaltyUnit, by what the last frame did with it.
struct Penalties {
  uint8_t if_removed;
  uint8_t if_kept;
};

// What the steps hand to each other and to the next frame. It stays on the device, so that the host
// never waits for it.
struct Findings {
  Foreground foreground;
  CellGrid<Penalties> penalties;
  std::array<uint8_t, kGridLength> frames_of_wake;  // left, since a subject was in that column
  // Decaying peaks of what ProbeChange measures.
  int recent_mismatch;
  int recent_changed;
  bool starts_shot;
  bool keeps_seams;
};

// Without `pixels`, nothing is remembered.
struct Past {
  static constexpr int kScaleBits = 20;

  PastPixel* pixels = nullptr;
  Findings* findings = nullptr;
  Size size;        // of the sheet before carving
  Size grid_scale;  // cells a pixel, in fixed point
  bool valid = false;
  int inertia = 0;   // the old map's share in the new, of 256
  int patience = 0;  // the texture that moving the seams must save for 64 of shaking

  static constexpr Size grid_scale_for(Size size) {
    return {(kGridLength << kScaleBits) / size.width, (kGridLines << kScaleBits) / size.height};
  }
  constexpr int grid_place(int x) const { return x * grid_scale.width >> kScaleBits; }
  constexpr int grid_line(int line) const { return line * grid_scale.height >> kScaleBits; }

  constexpr PastPixel& at(int x, int line) const {
    return pixels[ptrdiff_t{line} * size.width + x];
  }
  constexpr bool counts() const { return valid && !findings->starts_shot; }
  constexpr bool keeps_its_seams() const {
    return patience > 0 && counts() && findings->keeps_seams;
  }
};

// Sets the penalties of one column of the grid.
struct SetPenalties {
  // In energy. A subject costs more than any change of seams does.
  static constexpr int kSubjectPenalty = 320;
  static constexpr int kDearestChange = 280;
  // A change of seams is this many times cheaper in the columns that a subject is in or has just
  // left. Seams that it displaces then go behind it, and aren't herded into what lies ahead.
  static constexpr int kDiscountInWake = 3;
  static constexpr int kFramesOfWake = 10;
  // A change costs this many times more for each step of detail, or the wake would draw seams into
  // whatever a subject has passed.
  static constexpr int kSurchargeForDetail = 2;

  Findings* findings;
  int change_penalty;  // in energy, for removing a pixel that the last frame kept
  int most;            // in kPenaltyUnit
  bool is_forward;

  constexpr void operator()(int x, int /*unused*/) const {
    const Foreground& grid = findings->foreground;
    const bool starts_shot = findings->starts_shot;
    int weight = 0;
    for (int line = 0; line < kGridLines; ++line) weight += grid.weights[line][x];
    uint8_t& wake = findings->frames_of_wake[x];
    wake = grid.restarts                           ? 0
           : weight >= 2 * Foreground::kFullWeight ? kFramesOfWake
                                                   : max(wake - 1, 0);
    const int on_plain_ground = change_penalty / (wake > 0 ? kDiscountInWake : 1);
    const auto stored = [&](int energy) {
      return static_cast<uint8_t>(min(ceil_div(energy, kPenaltyUnit), most));
    };
    for (int line = 0; line < kGridLines; ++line) {
      const int detail = grid.detail[line][x];
      // Nothing has moved yet in the first frame of a shot, and forward energy lets a seam cross
      // the top and the bottom of a plain subject for nothing. Detail then stands in for the
      // subjects.
      const int subject = kSubjectPenalty / Foreground::kFullWeight *
                          (starts_shot && is_forward ? detail : grid.weights[line][x]);
      const int change = starts_shot
                             ? 0
                             : min(on_plain_ground + kSurchargeForDetail * detail * change_penalty,
                                   kDearestChange);
      findings->penalties[line][x] = {stored(subject), stored(subject + change)};
    }
  }
};

struct RememberKept {
  Sheet sheet;
  KeptPixels kept;
  Past past;

  constexpr void operator()(int x, int line) const {
    int16_t& source = kept.line(line)[x];
    if (!past.keeps_its_seams()) source = static_cast<int16_t>(sheet.line(line)[x].source());
    if (past.pixels != nullptr) past.at(source, line).notes |= 1;
  }
};

}  // namespace cudafx
