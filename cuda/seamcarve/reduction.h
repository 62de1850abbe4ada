// A reduction over a sample of the picture, in three passes of for_each() so that either back end
// can run it: measure the parts, sum each row of parts, and act on the total. The result stays on
// the device.
#pragma once

#include <concepts>

namespace cudafx::detail::seamcarve {

// The sample is this many evenly spread rows, each split into as many parts.
inline constexpr int kReductionSide = 32;
inline constexpr int kReductionParts = kReductionSide * kReductionSide;

constexpr int centre_of_part(int part, int side) {
  return (2 * part + 1) * side / (2 * kReductionSide);
}

template <class Sum>
constexpr Sum sum_of(const Sum* terms) {
  Sum sum{};
  for (int i = 0; i < kReductionSide; ++i) sum += terms[i];
  return sum;
}

// A Statistic gives a Sum for each part from measure(part, row), and acts on their total in
// conclude().
template <class S>
concept Statistic = requires(const S statistic, typename S::Sum sum) {
  { statistic.measure(0, 0) } -> std::same_as<typename S::Sum>;
  sum += sum;
  statistic.conclude(sum);
};

template <Statistic S>
struct MeasureParts {
  S statistic;
  S::Sum* part_sums;

  constexpr void operator()(int part, int y) const {
    part_sums[y * kReductionSide + part] = statistic.measure(part, y);
  }
};

template <class Sum>
struct SumRows {
  const Sum* part_sums;
  Sum* row_sums;

  constexpr void operator()(int y, int /*unused*/) const {
    row_sums[y] = sum_of(part_sums + y * kReductionSide);
  }
};

template <Statistic S>
struct Conclude {
  S statistic;
  const S::Sum* row_sums;

  constexpr void operator()(int /*unused*/, int /*unused*/) const {
    statistic.conclude(sum_of(row_sums));
  }
};

}  // namespace cudafx::detail::seamcarve
