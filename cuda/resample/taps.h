// An Axis as a table for the CPU: the same number of taps for every output.
#pragma once

#include "resample/pass.h"

namespace cudafx {

struct Taps {
  // This many outputs beyond either end are there too, and repeat the one at that end.
  static constexpr int kMargin = 20;

  Axis axis;
  int taps = 0;
  const int* firsts = nullptr;   // by output
  const float* table = nullptr;  // by output and tap

  static Taps of(Cpu& cpu, TableCache& tables, const Axis& axis);

  Run run(int output) const { return {firsts[output], firsts[output] + taps - 1}; }
  const float* weights(int output) const { return table + ptrdiff_t{output} * taps; }

  Run sources_of(int first_output, int count) const {
    const Run head = run(first_output);
    const Run tail = run(first_output + count - 1);
    return {lesser(head.first, tail.first), greater(head.last, tail.last)};
  }
  // The longest that sources_of() can be.
  int most_sources(int count) const {
    return static_cast<int>(lesser<double>(count * axis.ratio + taps + 2, axis.length));
  }

  // Whether the outputs are a row of sources, one for one.
  bool only_shifts() const {
    return axis.picks() && axis.step == 1 && axis.origin > axis.readable.first - 0.5;
  }
};

struct TabledPass {
  struct Filter {
    Taps across;
    Taps down;
  };
  const Recipe& recipe;
  std::vector<Filter> filters;
};

}  // namespace cudafx
