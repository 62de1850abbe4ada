#include "reframe/motion.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "reframe/tuning.h"

namespace cudafx::detail::reframe {
namespace {

constexpr int kWidth = Thumbnail::kWidth;
constexpr int kHeight = Thumbnail::kHeight;

constexpr int kStripWidth = 16;
constexpr int kSubcellSteps = 16;  // motion vectors are in sixteenths of a cell

using ColumnCounts = std::array<uint8_t, kWidth>;  // a count of cells for each column

struct MotionVector {
  int x = 0;
  int y = 0;
};

// Estimates the motion of the vertical strip that starts at column `first`, by block matching with
// the sum of absolute differences (SAD). The result is zero where no match is clearly better.
MotionVector match_strip(const Thumbnail& now, const Thumbnail& before, int first) {
  const auto sad = [&](int x, int y) {
    int sum = 0;
    for (int row = kMotionSearchRange.height + 1; row < kHeight - kMotionSearchRange.height - 1;
         row += 2) {
      const uint8_t* a = &now.cells[row][first];
      const uint8_t* b = &before.cells[row - y][first - x];
#pragma GCC unroll 1  // left rolled, the loop becomes one SAD instruction
      for (int i = 0; i < kStripWidth; ++i) sum += std::abs(a[i] - b[i]);
    }
    return sum;
  };
  MotionVector best;
  int least = sad(0, 0) * 7 / 8;  // noise alone gains less than this
  for (int y = -kMotionSearchRange.height; y <= kMotionSearchRange.height; ++y) {
    for (int x = -kMotionSearchRange.width; x <= kMotionSearchRange.width; ++x) {
      if (const int sum = sad(x, y); sum < least)
        std::tie(least, best) = std::pair(sum, MotionVector{x, y});
    }
  }
  // Refine to a fraction of a cell by fitting a V, which is the shape of a SAD around its minimum.
  least = sad(best.x, best.y);
  const auto fraction = [&](int dx, int dy) {
    const int low = sad(best.x - dx, best.y - dy);
    const int high = sad(best.x + dx, best.y + dy);
    const int slope = max(low, high) - least;
    if (slope <= least / 4) return 0;
    return clamp(kSubcellSteps * (low - high) / (2 * slope), -kSubcellSteps / 2, kSubcellSteps / 2);
  };
  return {kSubcellSteps * best.x + fraction(1, 0), kSubcellSteps * best.y + fraction(0, 1)};
}

// Estimates the camera's motion as the median over the strips, since a subject covers only one or
// two of them.
MotionVector global_motion(const Thumbnail& now, const Thumbnail& before) {
  std::array<MotionVector, kWidth / kStripWidth - 1> strips;
  for (int i = 0; std::cmp_less(i, strips.size()); ++i)
    strips[i] = match_strip(now, before, kStripWidth / 2 + i * kStripWidth);
  const auto median = [&](int MotionVector::* part) {
    std::ranges::sort(strips, {}, part);
    return strips[strips.size() / 2].*part;
  };
  return {median(&MotionVector::x), median(&MotionVector::y)};
}

// Motion compensation: returns `before` as it would look now if only the camera had moved. What has
// just come into view is taken from `now`.
Thumbnail compensate(const Thumbnail& before, const Thumbnail& now, MotionVector vector) {
  Thumbnail compensated = now;
  const int left = -vector.x >> 4;
  const int top = -vector.y >> 4;
  const int fraction_x = -vector.x & (kSubcellSteps - 1);
  const int fraction_y = -vector.y & (kSubcellSteps - 1);
  for (int row = max(-top, 0); row < min(kHeight, kHeight - 1 - top); ++row) {
    const auto lerp_row = [&](int offset, int x) {
      const auto& cells = before.cells[row + top + offset];
      return cells[x + left] * (kSubcellSteps - fraction_x) + cells[x + left + 1] * fraction_x;
    };
    for (int x = max(-left, 0); x < min(kWidth, kWidth - 1 - left); ++x) {
      compensated.cells[row][x] = static_cast<uint8_t>(
          (lerp_row(0, x) * (kSubcellSteps - fraction_y) + lerp_row(1, x) * fraction_y + 128) >> 8);
    }
  }
  return compensated;
}

// Counts the cells that differ by more than `least`, plus `edge_tolerance` sixteenths of the
// contrast around them.
ColumnCounts count_changes(const Thumbnail& now, const Thumbnail& before, int least,
                           int edge_tolerance, int exposure) {
  ColumnCounts counts{};
  for (int row = 1; row + 1 < kHeight; ++row) {
    const auto& cells = before.cells;
    for (int x = 1; x + 1 < kWidth; ++x) {
      const auto distance = [](int a, int b) { return static_cast<int16_t>(max(a - b, b - a)); };
      const auto contrast = static_cast<int16_t>(distance(cells[row][x - 1], cells[row][x + 1]) +
                                                 distance(cells[row - 1][x], cells[row + 1][x]));
      counts[x] +=
          distance(now.cells[row][x], cells[row][x] + exposure) >
          static_cast<int16_t>(least + (static_cast<int16_t>(contrast * edge_tolerance) >> 4));
    }
  }
  return counts;
}

// This is separate from count_changes(), because every frame needs it and it is ten times as quick.
double fraction_changed(const Thumbnail& now, const Thumbnail& before, uint8_t least) {
  ColumnCounts counts{};
  for (int row = 0; row < kHeight; ++row) {
    for (int x = 0; x < kWidth; ++x) {
      const uint8_t a = now.cells[row][x];
      const uint8_t b = before.cells[row][x];
      counts[x] += static_cast<uint8_t>(max(a, b) - min(a, b)) > least ? 1 : 0;
    }
  }
  return std::accumulate(counts.begin(), counts.end(), 0) / (1.0 * kWidth * kHeight);
}

// Returns one minus the structure term of SSIM. That is 0 for thumbnails that are flat or differ
// only in brightness and contrast, and about 1 for unrelated ones.
double structural_mismatch(const Thumbnail& now, const Thumbnail& before) {
  constexpr int kCells = kWidth * kHeight;
  // Grays are clipped to this distance from their mean. Otherwise a bright logo that both shots
  // share would outweigh all the rest.
  constexpr int kMaxDeviation = 16;
  const auto mean_of = [](const Thumbnail& thumbnail) {
    int sum = 0;
    for (const auto& row : thumbnail.cells) sum = std::accumulate(row.begin(), row.end(), sum);
    return sum / kCells;
  };
  const auto deviation = [](int gray, int mean) {
    return clamp<int16_t>(static_cast<int16_t>(gray - mean), -kMaxDeviation, kMaxDeviation);
  };
  const int mean_now = mean_of(now);
  const int mean_before = mean_of(before);
  int sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0;
  for (int row = 0; row < kHeight; ++row) {
    for (int x = 0; x < kWidth; ++x) {
      const int16_t a = deviation(now.cells[row][x], mean_now);
      const int16_t b = deviation(before.cells[row][x], mean_before);
      sum_a += a;
      sum_b += b;
      squares_a += a * a;
      squares_b += b * b;
      products += a * b;
    }
  }
  const auto covariance = [](double sum_of_products, double a, double b) {
    return max(sum_of_products - a * b / kCells, 0.0) / kCells;
  };
  return 1 -
         (covariance(products, sum_a, sum_b) + 1) /
             (std::sqrt(covariance(squares_a, sum_a, sum_a) * covariance(squares_b, sum_b, sum_b)) +
              1);
}

// Returns the median change in gray, which a subject doesn't sway.
int exposure_change(const Thumbnail& before, const Thumbnail& now) {
  constexpr int kStep = 3;
  std::array<int, 511> counts{};
  for (int row = 0; row < kHeight; row += kStep) {
    for (int x = 0; x < kWidth; x += kStep)
      ++counts[255 + now.cells[row][x] - before.cells[row][x]];
  }
  int change = 0;
  for (int left = kWidth / kStep * (kHeight / kStep) / 2; (left -= counts[change]) > 0;) ++change;
  return change - 255;
}

// Groups the columns that changed into regions. A plain subject changes only at its edges, so
// nearby runs of columns are merged for as long as the window can hold them.
std::vector<Candidate> find_moving_regions(const ColumnCounts& counts, double window) {
  constexpr int kMaxGap = kWidth / 8;
  constexpr int kMinCells = 5;
  std::vector<Candidate> moving_regions;
  for (int x = 0; x < kWidth; ++x) {
    Candidate run{{1.0 * x, 1.0 * x}};
    for (; x < kWidth && counts[x] >= 2; ++x) run.area += counts[x];
    run.extent.end = x;
    if (run.area == 0) continue;
    if (moving_regions.empty() || run.extent.begin - moving_regions.back().extent.end > kMaxGap ||
        x - moving_regions.back().extent.begin > window) {
      moving_regions.push_back(run);
    } else {
      moving_regions.back().extent.end = x;
      moving_regions.back().area += run.area;
    }
  }
  // A change all over the picture is rain, a zoom or a change of light.
  std::erase_if(moving_regions, [](const Candidate& region) {
    return region.area < kMinCells || region.extent.length() > 0.6 * kWidth;
  });
  return moving_regions;
}

}  // namespace

Motion MotionDetector::find(const Thumbnail& now, double window, bool wants_regions) {
  if (!previous_) previous_ = now;
  const Thumbnail& previous = *previous_;
  double changed = fraction_changed(now, previous, kCutChange);
  const double faintly_changed = fraction_changed(now, previous, kFaintChange);
  const bool may_be_faint_cut =
      faintly_changed >= std::lerp(recent_faintly_changed_, 1.0, kFaintCutFraction);
  bool loses_structure = false;
  Motion motion;
  if (wants_regions || changed >= kCutFraction || may_be_faint_cut) {
    const MotionVector vector = global_motion(now, previous);
    const Thumbnail compensated = compensate(previous, now, vector);
    changed = min(changed, fraction_changed(now, compensated, kCutChange));
    // A fade keeps the structure, and noise did as much to it in the previous frame.
    loses_structure =
        may_be_faint_cut &&
        min(structural_mismatch(now, previous), structural_mismatch(now, compensated)) >=
            structural_mismatch(previous, second_previous_) + kCutMismatchRise;
    const int exposure = exposure_change(compensated, now);
    const int noise = kNoiseFloor + std::abs(exposure);  // bright cells change more than dark ones
    // Interpolated cells are less certain, especially at an edge.
    const int edge_tolerance =
        clamp(3 * (std::abs(vector.x) + std::abs(vector.y)), 1, kSubcellSteps / 2);
    motion.moving_regions = find_moving_regions(
        count_changes(now, compensated, noise, edge_tolerance, exposure), window);
  }
  // A cut must also stand out from the previous frame, since every frame of a whip pan changes as
  // much.
  motion.is_cut = changed >= max(kCutFraction, 1.5 * previous_changed_) || loses_structure;
  recent_faintly_changed_ = max(faintly_changed, kPeakDecay * recent_faintly_changed_);
  previous_changed_ = changed;
  second_previous_ = previous;
  previous_ = now;
  if (motion.is_cut) motion.moving_regions.clear();
  return motion;
}

}  // namespace cudafx::detail::reframe
