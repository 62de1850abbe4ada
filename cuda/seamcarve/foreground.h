// Background subtraction on a coarse grid over the sheet, which finds the subjects that move.
#pragma once

#include "seamcarve/search.h"
#include "seamcarve/survey.h"

namespace cudafx {

// The grid has one size for all pictures, so its steps cost the same at any resolution, and a
// subject's size is a share of the picture.
inline constexpr int kCellsPerPart = 4;
inline constexpr int kGridLength = kCellsPerPart * kSurveySide;
inline constexpr int kGridLines = kSurveySide;

template <class T>
using CellGrid = std::array<std::array<T, kGridLength>, kGridLines>;

struct alignas(4) CellModel {
  uint8_t background;
  uint8_t reference;  // a recent gray; it lags, so that the changes of a slow edge add up
  uint8_t frames_still;
  bool is_foreground;

  // Motion is held for a frame, since a slow edge doesn't change its cell in every one.
  constexpr bool is_moving() const { return frames_still < 2; }
};

// A step reads the neighbours of a cell only in grids that it doesn't write, so threads never race.
struct Foreground {
  static constexpr int kFullWeight = 8;

  CellGrid<uint8_t> grays;
  CellGrid<CellModel> models;
  CellGrid<bool> is_subject;
  CellGrid<uint8_t> weights;  // how much each cell counts as a subject, up to kFullWeight
  CellGrid<uint8_t> detail;   // how near each cell is to upright edges, on the same scale
  int median_change;          // of the cells since the last frame, rounded down to a power of two
  bool restarts;              // the frame becomes the background
};

// A sigma-delta estimate of the background, which the foreground leaves alone.
struct UpdateBackground {
  static constexpr int kLeastContrast = 6;
  // A plain subject leaves a cell still for as long as it takes to pass.
  static constexpr int kFramesUntilAbsorbed = 90;

  Foreground* grid;

  constexpr void operator()(int x, int line) const {
    const uint8_t gray = grid->grays[line][x];
    CellModel model{gray, gray, kFramesUntilAbsorbed, false};
    if (!grid->restarts) {
      // What changes most cells is noise, the exposure or a pan, and no subject.
      const int drift = 2 * grid->median_change;
      const auto differs = [&](int other) {
        return distance(gray, other) > kLeastContrast + drift;
      };
      const auto follow = [&](int from) {
        return static_cast<uint8_t>(from + clamp(gray - from, -1 - drift, 1 + drift));
      };
      const CellModel old = grid->models[line][x];
      const bool moves = differs(old.reference);
      model.reference = moves ? gray : follow(old.reference);
      model.frames_still = moves ? 0 : min(old.frames_still + 1, kFramesUntilAbsorbed);
      model.is_foreground = differs(old.background) && model.frames_still < kFramesUntilAbsorbed;
      if (model.is_foreground) model.background = old.background;
      if (!differs(old.background)) model.background = follow(old.background);
    }
    grid->models[line][x] = model;
  }
};

// A subject is what moves, and the foreground between two moving edges. That leaves out the ghost
// which a subject leaves where the estimate first saw it: a ghost has at most one edge that moves.
struct MarkSubjects {
  // A plain subject matches the background where it overlaps its own ghost, as in the first frames
  // of a shot. So this many cells of background may lie between its edges.
  static constexpr int kWidestHole = kGridLength / 6;

  Foreground* grid;

  constexpr void operator()(int line, int /*unused*/) const {
    auto& is_subject = grid->is_subject[line];
    int begin = 0;  // of the cells since the last moving one
    int holes = 0;
    for (int x = 0; x <= kGridLength; ++x) {
      const bool is_border = x == kGridLength;
      if (!is_border) {
        const CellModel model = grid->models[line][x];
        is_subject[x] = model.is_moving();
        holes += model.is_moving() || model.is_foreground ? 0 : 1;
        if (!model.is_moving()) continue;
      }
      // The picture's border stands in for an edge of a subject that is partly outside.
      if (holes <= (begin == 0 || is_border ? 0 : kWidestHole)) {
        for (int between = begin; between < x; ++between) is_subject[between] = true;
      }
      begin = x + 1;
      holes = 0;
    }
  }
};

// Dilates the subjects, so that seams leave before a subject reaches them, and drops the small
// ones, which aren't worth shaking the picture for. It also measures the detail, to save a launch.
struct WeighSubjects {
  static constexpr int kMargin = 2;
  static constexpr int kRadius = 16;   // within which a subject's cells are counted
  static constexpr int kTooSmall = 9;  // each further cell adds one to the weight

  Foreground* grid;

  constexpr void operator()(int x, int line) const {
    const auto subjects_within = [&](int radius) {
      int count = 0;
      for (int at = max(x - radius, 0); at < min(x + radius + 1, kGridLength); ++at)
        count += grid->is_subject[line][at] ? 1 : 0;
      return count;
    };
    const int size = subjects_within(kMargin) > 0 ? subjects_within(kRadius) : 0;
    grid->weights[line][x] =
        static_cast<uint8_t>(clamp(size - kTooSmall, 0, Foreground::kFullWeight));
    grid->detail[line][x] = static_cast<uint8_t>(detail_near(x, line));
  }

  constexpr int detail_near(int x, int line) const {
    constexpr int kSupport = 4;
    constexpr int kGrayPerWeight = 32;
    const auto& grays = grid->grays[line];
    int sum = 0;
    for (int at = max(x - kSupport, 0); at < min(x + kSupport, kGridLength - 1); ++at)
      sum += distance(grays[at], grays[at + 1]);
    return min(sum / kGrayPerWeight, Foreground::kFullWeight);
  }
};

}  // namespace cudafx
