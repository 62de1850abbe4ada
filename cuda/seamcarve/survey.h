// Sums over a sample of the picture, as a reduction in three passes that either back end can run.
#pragma once

namespace cudafx {

// A survey samples kSurveySide lines, spread evenly, and splits each into as many parts.
inline constexpr int kSurveySide = 32;
inline constexpr int kSurveyParts = kSurveySide * kSurveySide;

constexpr int middle_of_part(int part, int length) {
  return (2 * part + 1) * length / (2 * kSurveySide);
}

template <class Sum>
constexpr Sum add_up(const Sum* terms) {
  Sum sum{};
  for (int i = 0; i < kSurveySide; ++i) sum += terms[i];
  return sum;
}

// A Probe has a type Sum, gives one for each part from measure(part, line), and acts on their total
// in conclude().
template <class Probe>
struct MeasureParts {
  Probe probe;
  Probe::Sum* by_part;

  constexpr void operator()(int part, int line) const {
    by_part[line * kSurveySide + part] = probe.measure(part, line);
  }
};

template <class Sum>
struct AddUpLines {
  const Sum* by_part;
  Sum* by_line;

  constexpr void operator()(int line, int /*unused*/) const {
    by_line[line] = add_up(by_part + line * kSurveySide);
  }
};

template <class Probe>
struct Conclude {
  Probe probe;
  const Probe::Sum* by_line;

  constexpr void operator()(int /*unused*/, int /*unused*/) const {
    probe.conclude(add_up(by_line));
  }
};

}  // namespace cudafx
