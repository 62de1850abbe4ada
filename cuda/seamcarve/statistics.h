// The two statistics that the live mode gathers for each frame: how the frame differs from the
// previous one, and whether its new seams are worth the jitter of changing to them.
#pragma once

#include "picture/gray.h"
#include "seamcarve/temporal.h"

namespace cudafx::detail::seamcarve {

// Samples the gray of the coarse grid's cells, and tells a scene cut from a change within a shot.
struct SceneChange {
  static constexpr int kCells = kGridWidth * kGridHeight;
  static constexpr int kOctaves = 5;

  struct alignas(16) Sum {
    int pixel_change = 0;  // of one pixel in each part; the other members are about cells
    int moving = 0;
    int changed = 0;
    std::array<int, kOctaves> changed_by{};  // how many changed by at least 1, 2, 4 and so on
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
  TemporalState state;

  constexpr Sum measure(int part, int y) const {
    Foreground& grid = state.scene->foreground;
    std::array<int, kCellsPerPart> samples{};
    for (int i = 0; i < kCellsPerPart; ++i) samples[i] = cell_gray(part * kCellsPerPart + i, y);

    Sum sum;
    for (int i = 0; i < kCellsPerPart; ++i) {
      const int x = part * kCellsPerPart + i;
      const int now = samples[i];
      const int before = state.valid ? grid.grays[y][x] : now;
      grid.grays[y][x] = static_cast<uint8_t>(now);
      sum.moving += state.valid && grid.models[y][x].frames_still == 0 ? 1 : 0;
      sum.changed += abs_diff(now, before) >= kMinVisibleChange ? 1 : 0;
      for (int octave = 0; octave < kOctaves; ++octave)
        sum.changed_by[octave] += abs_diff(now, before) >= 1 << octave ? 1 : 0;
      sum.now += now;
      sum.before += before;
      sum.now_squared += now * now;
      sum.before_squared += before * before;
      sum.product += now * before;
    }
    const int pixel_x = centre_of_part(part, state.size.width);
    const int pixel_y = centre_of_part(y, state.size.height);
    if (state.valid)
      sum.pixel_change = abs_diff(gray.at(pixel_x, pixel_y), state.at(pixel_x, pixel_y).gray);
    return sum;
  }

  constexpr void conclude(const Sum& sum) const {
    SceneState& scene = *state.scene;
    const int recent_mismatch = state.valid ? scene.recent_mismatch : 0;
    const int recent_changed = state.valid ? scene.recent_changed : 0;
    // Two shots of low contrast differ in structure, though little in gray. The second test catches
    // those. It ignores a fade, which keeps the structure; a subject, which changes few cells; and
    // noise or a pan, which did as much to the previous frames.
    const int mismatch = mismatch_of(sum);
    scene.starts_shot = !state.valid || sum.pixel_change >= kCutMeanChange * kReductionParts ||
                        (mismatch >= recent_mismatch + kCutMismatchRise &&
                         sum.changed >= recent_changed + (kCells - recent_changed) / 3);
    scene.recent_mismatch = max(mismatch, recent_mismatch * 3 / 4);
    scene.recent_changed = max(sum.changed, recent_changed * 3 / 4);

    Foreground& grid = scene.foreground;
    grid.median_change = 0;
    for (int octave = 0; octave < kOctaves; ++octave) {
      if (sum.changed_by[octave] > kCells / 2) grid.median_change = 1 << octave;
    }
    // When this many cells move it is the camera that moves, and what stays in place may well be
    // the subject.
    grid.restarts = scene.starts_shot || sum.moving > kCells / 3;
  }

  // Estimates the mean gray of a cell from 4x4 pixels.
  constexpr int cell_gray(int x, int y) const {
    constexpr int kSide = 4;
    const auto pixel_of = [](int index, int cells, int side) {
      return (2 * index + 1) * side / (2 * kSide * cells);
    };
    return gray.with_reader([&](const auto& at) {
      int total = 0;
      for (int dy = 0; dy < kSide; ++dy) {
        const int pixel_y = pixel_of(kSide * y + dy, kGridHeight, state.size.height);
        for (int i = 0; i < kSide; ++i)
          total += at(pixel_of(kSide * x + i, kGridWidth, state.size.width), pixel_y);
      }
      return total / (kSide * kSide);
    });
  }

  // Returns one minus the squared correlation of the two frames, in percent. As in SSIM, an added
  // constant makes flat frames match.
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

// Decides between the new seams and the previous frame's. It weighs what the new ones spare against
// the jitter that they cause in pixels that aren't moving anyway.
struct SeamUpdateBenefit {
  struct alignas(16) Sum {
    int texture_spared = 0;
    int jitter = 0;             // in gray levels
    int subject_spared = 0;     // in the units of Foreground::weights
    int background_jitter = 0;  // in pixels

    constexpr void operator+=(const Sum& other) {
      texture_spared += other.texture_spared;
      jitter += other.jitter;
      subject_spared += other.subject_spared;
      background_jitter += other.background_jitter;
    }
  };

  WorkImage image;
  KeptPixels old;
  TemporalState state;

  constexpr Sum measure(int part, int sampled_row) const {
    const Foreground& grid = state.scene->foreground;
    const int y = centre_of_part(sampled_row, image.height);
    const auto& weights = grid.weights[state.grid_y_of(y)];
    const auto& models = grid.models[state.grid_y_of(y)];
    Sum sum;
    for (int x = part; x < image.width; x += kReductionSide) {
      const int now = image.row(y)[x].source();
      const int before = old.row(y)[x];
      if (now == before) continue;
      const int cell = state.grid_x_of(before);
      const int jitter =
          abs_diff(state.at(now, y).gray, state.at(before, y).gray) - state.at(before, y).change();
      const bool is_background =
          weights[cell] == 0 && models[cell].frames_still >= kFramesUntilStill;
      sum += {texture(now, y) - texture(before, y), jitter,
              weights[state.grid_x_of(now)] - weights[cell],
              is_background && jitter >= kMinVisibleChange ? 1 : 0};
    }
    return sum;
  }

  constexpr void conclude(const Sum& sum) const {
    // Beyond the fixed allowance, each spared pixel of a subject pays for one that jitters.
    const int allowed = kReductionSide * image.width / kPixelsPerAllowedJitter +
                        sum.subject_spared / Foreground::kFullWeight;
    const bool helps_subject = sum.subject_spared > 0 && sum.background_jitter < allowed;
    const bool helps_texture = sum.texture_spared >= int64_t{sum.jitter} * state.hysteresis / 64;
    state.scene->reuses_seams = !helps_subject && !helps_texture;
  }

  // A lone edge doesn't count as texture, since it looks the same after a seam has crossed it.
  constexpr int texture(int x, int y) const { return min(energy(x, y), energy(x + 3, y + 3)); }

  constexpr int energy(int x, int y) const {
    return sobel([&](int dx, int dy) {
      return state
          .at(clamp(x + dx, 0, state.size.width - 1), clamp(y + dy, 0, state.size.height - 1))
          .gray;
    });
  }
};

}  // namespace cudafx::detail::seamcarve
