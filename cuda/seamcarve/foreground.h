// Finds moving subjects by background subtraction, on a coarse grid of cells over the work image.
#pragma once

#include "seamcarve/reduction.h"
#include "seamcarve/search.h"

namespace cudafx::detail::seamcarve {

// The grid has the same size for every picture. Its steps therefore cost the same at any
// resolution, and a subject's size is a fraction of the picture.
inline constexpr int kCellsPerPart = 4;
inline constexpr int kGridWidth = kCellsPerPart * kReductionSide;
inline constexpr int kGridHeight = kReductionSide;

template <class T>
using CellGrid = std::array<std::array<T, kGridWidth>, kGridHeight>;

// The background model of one cell.
struct alignas(4) CellModel {
  uint8_t background;
  uint8_t reference;  // a recent gray that lags, so that the changes at a slow edge add up
  uint8_t frames_still;
  bool is_foreground;

  // Motion is held for one more frame, since a slow edge doesn't change its cell in every frame.
  constexpr bool is_moving() const { return frames_still < 2; }
};

// A step reads a cell's neighbours only in the grids that it doesn't write, so threads never race.
struct Foreground {
  static constexpr int kFullWeight = 8;

  CellGrid<uint8_t> grays;
  CellGrid<CellModel> models;
  CellGrid<bool> is_subject;
  CellGrid<uint8_t> weights;  // how much each cell counts as a subject, up to kFullWeight
  CellGrid<uint8_t> detail;   // how close each cell is to vertical edges, on the same scale
  int median_change;  // of the cells since the previous frame, rounded down to a power of two
  bool restarts;      // this frame becomes the background
};

// Updates a sigma-delta estimate of the background, except under the foreground.
struct UpdateBackground {
  Foreground* grid;

  constexpr void operator()(int x, int y) const {
    const uint8_t gray = grid->grays[y][x];
    CellModel model{gray, gray, kFramesUntilAbsorbed, false};
    if (!grid->restarts) {
      // A change that affects most cells is noise, exposure or a pan, and not a subject.
      const int drift = 2 * grid->median_change;
      const auto differs = [&](int other) {
        return abs_diff(gray, other) > kMinForegroundContrast + drift;
      };
      const auto follow = [&](int from) {
        return static_cast<uint8_t>(from + clamp(gray - from, -1 - drift, 1 + drift));
      };
      const CellModel old = grid->models[y][x];
      const bool moves = differs(old.reference);
      model.reference = moves ? gray : follow(old.reference);
      model.frames_still = moves ? 0 : min(old.frames_still + 1, kFramesUntilAbsorbed);
      model.is_foreground = differs(old.background) && model.frames_still < kFramesUntilAbsorbed;
      if (model.is_foreground) model.background = old.background;
      if (!differs(old.background)) model.background = follow(old.background);
    }
    grid->models[y][x] = model;
  }
};

// Marks the subjects in one row: the cells that move, and the foreground between two moving edges.
// That excludes the ghost which a subject leaves where the background model first saw it, since a
// ghost has at most one moving edge.
struct MarkSubjects {
  // A plain subject matches the background model where it overlaps its own ghost, as it does in the
  // first frames of a shot. This many cells of background may therefore lie between its edges.
  static constexpr int kMaxHoleCells = kGridWidth / 6;

  Foreground* grid;

  constexpr void operator()(int y, int /*unused*/) const {
    auto& is_subject = grid->is_subject[y];
    int begin = 0;  // the cell after the last moving one
    int holes = 0;
    for (int x = 0; x <= kGridWidth; ++x) {
      const bool is_border = x == kGridWidth;
      if (!is_border) {
        const CellModel model = grid->models[y][x];
        is_subject[x] = model.is_moving();
        holes += model.is_moving() || model.is_foreground ? 0 : 1;
        if (!model.is_moving()) continue;
      }
      // The picture's border stands in for one edge of a subject that is partly outside.
      if (holes <= (begin == 0 || is_border ? 0 : kMaxHoleCells)) {
        for (int between = begin; between < x; ++between) is_subject[between] = true;
      }
      begin = x + 1;
      holes = 0;
    }
  }
};

// Dilates the subjects and weights them by their size. It also measures the detail, which saves a
// launch.
struct WeighSubjects {
  Foreground* grid;

  constexpr void operator()(int x, int y) const {
    const auto subjects_within = [&](int radius) {
      int count = 0;
      for (int at = max(x - radius, 0); at < min(x + radius + 1, kGridWidth); ++at)
        count += grid->is_subject[y][at] ? 1 : 0;
      return count;
    };
    const int size = subjects_within(kSubjectMargin) > 0 ? subjects_within(kSubjectRadius) : 0;
    grid->weights[y][x] =
        static_cast<uint8_t>(clamp(size - kIgnoredSubjectSize, 0, Foreground::kFullWeight));
    grid->detail[y][x] = static_cast<uint8_t>(detail_near(x, y));
  }

  constexpr int detail_near(int x, int y) const {
    const auto& grays = grid->grays[y];
    int sum = 0;
    for (int at = max(x - kDetailRadius, 0); at < min(x + kDetailRadius, kGridWidth - 1); ++at)
      sum += abs_diff(grays[at], grays[at + 1]);
    return min(sum / kGrayPerDetailLevel, Foreground::kFullWeight);
  }
};

}  // namespace cudafx::detail::seamcarve
