#include "reframe/motion.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cudafx {
namespace {

constexpr int kLength = Thumbnail::kLength;
constexpr int kLines = Thumbnail::kLines;
constexpr Size kReach{5, 3};  // of the camera, in cells a frame
constexpr int kStrip = 16;
constexpr int kFractions = 16;
constexpr int kNoise = 5;  // in gray
constexpr int kChangeOfACut = 12;
constexpr double kShareOfACut = 0.5;
// A cut between shots of low contrast stirs many cells that were quiet, and changes the structure.
constexpr int kChangeOfAStir = 1;
constexpr double kShareOfQuietCellsStirred = 0.4;
constexpr double kRiseInMismatch = 0.3;
constexpr double kDecayOfPeak = 0.9;

using Profile = std::array<int, kLength>;  // a sum over the lines, for each place

// How far the background has moved, in fractions of a cell.
struct Shift {
  int x = 0;
  int y = 0;
};

// Of the strip of all lines that starts at the place `first`. It is zero where nothing tells.
Shift shift_of_strip(const Thumbnail& now, const Thumbnail& before, int first) {
  const auto mismatch = [&](int x, int y) {
    int sum = 0;
    for (int line = kReach.height + 1; line < kLines - kReach.height - 1; line += 2) {
      const uint8_t* a = &now.cells[line][first];
      const uint8_t* b = &before.cells[line - y][first - x];
#pragma GCC unroll 1  // which leaves it to become one instruction
      for (int i = 0; i < kStrip; ++i) sum += std::abs(a[i] - b[i]);
    }
    return sum;
  };
  Shift best;
  int least = mismatch(0, 0) * 7 / 8;  // noise alone gains less
  for (int y = -kReach.height; y <= kReach.height; ++y) {
    for (int x = -kReach.width; x <= kReach.width; ++x) {
      if (const int sum = mismatch(x, y); sum < least)
        std::tie(least, best) = std::pair(sum, Shift{x, y});
    }
  }
  // Around its least, a sum of distances is a V.
  least = mismatch(best.x, best.y);
  const auto fraction = [&](int right, int down) {
    const int low = mismatch(best.x - right, best.y - down);
    const int high = mismatch(best.x + right, best.y + down);
    const int slope = max(low, high) - least;
    if (slope <= least / 4) return 0;
    return clamp(kFractions * (low - high) / (2 * slope), -kFractions / 2, kFractions / 2);
  };
  return {kFractions * best.x + fraction(1, 0), kFractions * best.y + fraction(0, 1)};
}

// The median of the strips, since a subject has only one or two of them.
Shift shift_of_background(const Thumbnail& now, const Thumbnail& before) {
  std::array<Shift, kLength / kStrip - 1> strips;
  for (int i = 0; std::cmp_less(i, strips.size()); ++i)
    strips[i] = shift_of_strip(now, before, kStrip / 2 + i * kStrip);
  const auto median = [&](int Shift::* part) {
    std::ranges::sort(strips, {}, part);
    return strips[strips.size() / 2].*part;
  };
  return {median(&Shift::x), median(&Shift::y)};
}

// `before`, as it would look now if only the camera had moved. What has just come into view is
// taken from `now`.
Thumbnail shifted(const Thumbnail& before, const Thumbnail& now, Shift shift) {
  Thumbnail moved = now;
  const int left = -shift.x >> 4;
  const int top = -shift.y >> 4;
  const int across = -shift.x & (kFractions - 1);
  const int down = -shift.y & (kFractions - 1);
  for (int line = max(-top, 0); line < min(kLines, kLines - 1 - top); ++line) {
    const auto between = [&](int row, int x) {
      const auto& cells = before.cells[line + top + row];
      return cells[x + left] * (kFractions - across) + cells[x + left + 1] * across;
    };
    for (int x = max(-left, 0); x < min(kLength, kLength - 1 - left); ++x) {
      moved.cells[line][x] = static_cast<uint8_t>(
          (between(0, x) * (kFractions - down) + between(1, x) * down + 128) >> 8);
    }
  }
  return moved;
}

// Counts the cells that differ by more than `least` and `doubt` sixteenths of the contrast around
// them.
Profile changes(const Thumbnail& now, const Thumbnail& before, int least, int doubt,
                int brightening) {
  std::array<uint8_t, kLength> counts{};
  for (int line = 1; line + 1 < kLines; ++line) {
    const auto& cells = before.cells;
    for (int x = 1; x + 1 < kLength; ++x) {
      const auto distance = [](int a, int b) { return static_cast<int16_t>(max(a - b, b - a)); };
      const auto contrast = static_cast<int16_t>(distance(cells[line][x - 1], cells[line][x + 1]) +
                                                 distance(cells[line - 1][x], cells[line + 1][x]));
      counts[x] += distance(now.cells[line][x], cells[line][x] + brightening) >
                   static_cast<int16_t>(least + (static_cast<int16_t>(contrast * doubt) >> 4));
    }
  }
  Profile profile;
  std::ranges::copy(counts, profile.begin());
  return profile;
}

// Apart from changes(), since every frame needs it and it is ten times as quick.
double share_changed_between(const Thumbnail& now, const Thumbnail& before, uint8_t least) {
  std::array<uint8_t, kLength> counts{};
  for (int line = 0; line < kLines; ++line) {
    for (int x = 0; x < kLength; ++x) {
      const uint8_t a = now.cells[line][x];
      const uint8_t b = before.cells[line][x];
      counts[x] += static_cast<uint8_t>(max(a, b) - min(a, b)) > least ? 1 : 0;
    }
  }
  return std::accumulate(counts.begin(), counts.end(), 0) / (1.0 * kLength * kLines);
}

// One less the structure term of SSIM: 0 for thumbnails that differ only in brightness and
// contrast, or are flat, and about 1 for unrelated ones.
double mismatch_between(const Thumbnail& now, const Thumbnail& before) {
  constexpr int kCells = kLength * kLines;
  // Grays are clipped to this distance from their mean, or a bright logo that both shots share
  // would outweigh all the rest.
  constexpr int kMostDeviation = 16;
  const auto mean_of = [](const Thumbnail& thumbnail) {
    int sum = 0;
    for (const auto& line : thumbnail.cells) sum = std::accumulate(line.begin(), line.end(), sum);
    return sum / kCells;
  };
  const auto deviation = [](int gray, int mean) {
    return clamp<int16_t>(static_cast<int16_t>(gray - mean), -kMostDeviation, kMostDeviation);
  };
  const int mean_now = mean_of(now);
  const int mean_before = mean_of(before);
  int sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0;
  for (int line = 0; line < kLines; ++line) {
    for (int x = 0; x < kLength; ++x) {
      const int16_t a = deviation(now.cells[line][x], mean_now);
      const int16_t b = deviation(before.cells[line][x], mean_before);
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

// By how much the exposure has changed: the median, which a subject doesn't sway.
int brightening_from(const Thumbnail& before, const Thumbnail& now) {
  constexpr int kStep = 3;
  std::array<int, 511> counts{};
  for (int line = 0; line < kLines; line += kStep) {
    for (int x = 0; x < kLength; x += kStep)
      ++counts[255 + now.cells[line][x] - before.cells[line][x]];
  }
  int change = 0;
  for (int left = kLength / kStep * (kLines / kStep) / 2; (left -= counts[change]) > 0;) ++change;
  return change - 255;
}

// A plain subject changes only at its edges, so stretches that are near each other count as one, as
// long as the window holds them.
std::vector<Candidate> movers_in(const Profile& counts, double window) {
  constexpr int kWidestGap = kLength / 8;
  constexpr int kLeastCells = 5;
  std::vector<Candidate> movers;
  for (int x = 0; x < kLength; ++x) {
    Candidate stretch{{1.0 * x, 1.0 * x}};
    for (; x < kLength && counts[x] >= 2; ++x) stretch.area += counts[x];
    stretch.extent.end = x;
    if (stretch.area == 0) continue;
    if (movers.empty() || stretch.extent.begin - movers.back().extent.end > kWidestGap ||
        x - movers.back().extent.begin > window) {
      movers.push_back(stretch);
    } else {
      movers.back().extent.end = x;
      movers.back().area += stretch.area;
    }
  }
  // What stirs all over is rain, a zoom or a change of light.
  std::erase_if(movers, [](const Candidate& mover) {
    return mover.area < kLeastCells || mover.extent.length() > 0.6 * kLength;
  });
  return movers;
}

}  // namespace

Motion MotionFinder::find(const Thumbnail& now, double window, bool wants_movers) {
  if (!before_) before_ = now;
  const Thumbnail& last = *before_;
  double share_changed = share_changed_between(now, last, kChangeOfACut);
  const double share_stirred = share_changed_between(now, last, kChangeOfAStir);
  const bool stirs =
      share_stirred >= std::lerp(recent_share_stirred_, 1.0, kShareOfQuietCellsStirred);
  bool loses_structure = false;
  Motion motion;
  if (wants_movers || share_changed >= kShareOfACut || stirs) {
    const Shift shift = shift_of_background(now, last);
    const Thumbnail moved = shifted(last, now, shift);
    share_changed = min(share_changed, share_changed_between(now, moved, kChangeOfACut));
    // A fade keeps the structure, and noise did as much to it in the frame before.
    loses_structure = stirs && min(mismatch_between(now, last), mismatch_between(now, moved)) >=
                                   mismatch_between(last, before_that_) + kRiseInMismatch;
    const int brightening = brightening_from(moved, now);
    const int noise = kNoise + std::abs(brightening);  // bright cells change more than dark ones
    // Cells that are interpolated are less sure, the more so at an edge.
    const int doubt = clamp(3 * (std::abs(shift.x) + std::abs(shift.y)), 1, kFractions / 2);
    motion.movers = movers_in(changes(now, moved, noise, doubt, brightening), window);
  }
  // In a whip pan every frame changes as much.
  motion.is_cut = share_changed >= max(kShareOfACut, 1.5 * last_share_changed_) || loses_structure;
  recent_share_stirred_ = max(share_stirred, kDecayOfPeak * recent_share_stirred_);
  last_share_changed_ = share_changed;
  before_that_ = last;
  before_ = now;
  if (motion.is_cut) motion.movers.clear();
  return motion;
}

}  // namespace cudafx
