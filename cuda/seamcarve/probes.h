// The two surveys of live carving: how a frame differs from the last, and whether its new seams are
// worth the change.
#pragma once

#include "picture/gray.h"
#include "seamcarve/past.h"

namespace cudafx {

// Samples the cells of the grid, and tells a cut from a change within a shot.
struct ProbeChange {
  static constexpr int kCells = kGridLength * kGridLines;
  static constexpr int kOctaves = 5;

  struct alignas(16) Sum {
    int pixel_change = 0;  // of one pixel in each part; all the rest is of cells
    int moving = 0;
    int changed = 0;
    std::array<int, kOctaves> changed_by{};  // at least 1, 2, 4 and so on
    int now = 0;
    int before = 0;
    int now_squared = 0;
    int before_squared = 0;
    int product = 0;

    constexpr void operator+=(const Sum& other) {
      pixel_change += other.pixel_change;
      moving += other.moving;
      changed += other.changed;
      for (int i = 0; i < kOctaves; ++i) changed_by[i] += other.changed_by[i];
      now += other.now;
      before += other.before;
      now_squared += other.now_squared;
      before_squared += other.before_squared;
      product += other.product;
    }
  };

  GrayView gray;
  Past past;

  constexpr Sum measure(int part, int line) const {
    constexpr int kLeastChange = 3;
    Foreground& grid = past.findings->foreground;
    std::array<int, kCellsPerPart> samples{};
    for (int i = 0; i < kCellsPerPart; ++i) samples[i] = sample(part * kCellsPerPart + i, line);

    Sum sum;
    for (int i = 0; i < kCellsPerPart; ++i) {
      const int x = part * kCellsPerPart + i;
      const int now = samples[i];
      const int before = past.valid ? grid.grays[line][x] : now;
      grid.grays[line][x] = static_cast<uint8_t>(now);
      sum.moving += past.valid && grid.models[line][x].frames_still == 0 ? 1 : 0;
      sum.changed += distance(now, before) >= kLeastChange ? 1 : 0;
      for (int octave = 0; octave < kOctaves; ++octave)
        sum.changed_by[octave] += distance(now, before) >= 1 << octave ? 1 : 0;
      sum.now += now;
      sum.before += before;
      sum.now_squared += now * now;
      sum.before_squared += before * before;
      sum.product += now * before;
    }
    const int x = middle_of_part(part, past.size.width);
    const int y = middle_of_part(line, past.size.height);
    if (past.valid) sum.pixel_change = distance(gray.at(x, y), past.at(x, y).gray);
    return sum;
  }

  constexpr void conclude(const Sum& sum) const {
    constexpr int kMeanChangeOfACut = 24;
    constexpr int kRiseInMismatchOfACut = 50;
    Findings& found = *past.findings;
    const int recent_mismatch = past.valid ? found.recent_mismatch : 0;
    const int recent_changed = past.valid ? found.recent_changed : 0;
    // Shots of low contrast differ in structure, though little in gray. A fade keeps the structure,
    // a subject changes few cells, and noise or a pan did as much to the frames before.
    const int mismatch = mismatch_of(sum);
    found.starts_shot = !past.valid || sum.pixel_change >= kMeanChangeOfACut * kSurveyParts ||
                        (mismatch >= recent_mismatch + kRiseInMismatchOfACut &&
                         sum.changed >= recent_changed + (kCells - recent_changed) / 3);
    found.recent_mismatch = max(mismatch, recent_mismatch * 3 / 4);
    found.recent_changed = max(sum.changed, recent_changed * 3 / 4);

    Foreground& grid = found.foreground;
    grid.median_change = 0;
    for (int octave = 0; octave < kOctaves; ++octave) {
      if (sum.changed_by[octave] > kCells / 2) grid.median_change = 1 << octave;
    }
    // When this much moves it is the camera, and what stays in place may well be the subject.
    grid.restarts = found.starts_shot || sum.moving > kCells / 3;
  }

  // The mean gray of a cell.
  constexpr int sample(int x, int line) const {
    constexpr int kSide = 4;
    const auto pixel_of = [](int index, int cells, int length) {
      return (2 * index + 1) * length / (2 * kSide * cells);
    };
    return gray.with_reader([&](const auto& at) {
      int total = 0;
      for (int down = 0; down < kSide; ++down) {
        const int y = pixel_of(kSide * line + down, kGridLines, past.size.height);
        for (int i = 0; i < kSide; ++i)
          total += at(pixel_of(kSide * x + i, kGridLength, past.size.width), y);
      }
      return total / (kSide * kSide);
    });
  }

  // One less the squared correlation of the two frames, in percent. As in SSIM, a constant makes
  // flat frames match.
  static constexpr int mismatch_of(const Sum& sum) {
    const auto covariance = [](int64_t products, int64_t a, int64_t b) {
      constexpr int kOne = 16;
      return max<int64_t>(products * kCells - a * b, 0) / (kCells * kCells / kOne) + kOne;
    };
    const int64_t shared = covariance(sum.product, sum.now, sum.before);
    return 100 - static_cast<int>(100 * shared * shared /
                                  (covariance(sum.now_squared, sum.now, sum.now) *
                                   covariance(sum.before_squared, sum.before, sum.before)));
  }
};

// Weighs what the new seams spare against how much they shake what isn't moving anyway.
struct ProbeMerit {
  struct alignas(16) Sum {
    int texture_spared = 0;
    int shake = 0;              // in gray
    int subject_spared = 0;     // in weights
    int background_shaken = 0;  // in pixels

    constexpr void operator+=(const Sum& other) {
      texture_spared += other.texture_spared;
      shake += other.shake;
      subject_spared += other.subject_spared;
      background_shaken += other.background_shaken;
    }
  };

  Sheet sheet;
  KeptPixels old;
  Past past;

  constexpr Sum measure(int part, int probe) const {
    constexpr int kLeastVisibleShake = 3;
    constexpr int kFramesUntilStill = 30;
    const Foreground& grid = past.findings->foreground;
    const int line = middle_of_part(probe, sheet.lines);
    const auto& weights = grid.weights[past.grid_line(line)];
    const auto& models = grid.models[past.grid_line(line)];
    Sum sum;
    for (int x = part; x < sheet.length; x += kSurveySide) {
      const int now = sheet.line(line)[x].source();
      const int before = old.line(line)[x];
      if (now == before) continue;
      const int cell = past.grid_place(before);
      const int shake = distance(past.at(now, line).gray, past.at(before, line).gray) -
                        past.at(before, line).change();
      const bool is_background =
          weights[cell] == 0 && models[cell].frames_still >= kFramesUntilStill;
      sum += {texture(now, line) - texture(before, line), shake,
              weights[past.grid_place(now)] - weights[cell],
              is_background && shake >= kLeastVisibleShake ? 1 : 0};
    }
    return sum;
  }

  constexpr void conclude(const Sum& sum) const {
    // A subject may always shake one pixel in this many. Seams then keep ahead of it in small
    // steps, and seldom fall so far behind that catching up would jolt the picture.
    constexpr int kPixelsPerFreeShake = 30;
    // Beyond that, each pixel of a subject that is spared pays for one that shakes.
    const int allowed = kSurveySide * sheet.length / kPixelsPerFreeShake +
                        sum.subject_spared / Foreground::kFullWeight;
    const bool helps_subject = sum.subject_spared > 0 && sum.background_shaken < allowed;
    const bool helps_texture = sum.texture_spared >= int64_t{sum.shake} * past.patience / 64;
    past.findings->keeps_seams = !helps_subject && !helps_texture;
  }

  // A lone edge is none: it looks the same after a seam has crossed it.
  constexpr int texture(int x, int line) const {
    return min(energy(x, line), energy(x + 3, line + 3));
  }

  constexpr int energy(int x, int line) const {
    return sobel([&](int right, int down) {
      return past
          .at(clamp(x + right, 0, past.size.width - 1), clamp(line + down, 0, past.size.height - 1))
          .gray;
    });
  }
};

}  // namespace cudafx
