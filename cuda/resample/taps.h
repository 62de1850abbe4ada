// An Axis as a table for the CPU: the same number of taps for every output.
#pragma once

#include "resample/pass.h"

namespace cudafx {

struct Taps {
  // This many outputs beyond either end are there too, and repeat the one at that end.
  static constexpr int kMargin = 36;

  FilterAxis axis;
  int taps = 0;
  const int* firsts = nullptr;   // by output
  const float* table = nullptr;  // by tap and output

  // In pairs, each even output and the next have the same run, and can share their loads.
  static Taps of(Cpu& cpu, TableCache& tables, const FilterAxis& axis, bool in_pairs);

  SourceRange run(int output) const { return {firsts[output], firsts[output] + taps - 1}; }
  // From one tap of an output to its next.
  ptrdiff_t pitch() const { return axis.outputs + 2 * kMargin; }

  SourceRange sources_of(int first_output, int count) const {
    const SourceRange head = run(first_output);
    const SourceRange tail = run(first_output + count - 1);
    return {min(head.first, tail.first), max(head.last, tail.last)};
  }
  // The longest that sources_of() can be.
  int most_sources(int count) const {
    return static_cast<int>(min<double>((count + 2) * axis.ratio + taps + 2, axis.length));
  }

  // Whether the outputs are a row of sources, one for one.
  bool only_shifts() const {
    return axis.is_point_sampled() && axis.step == 1 && axis.origin > axis.readable.first - 0.5;
  }
};

struct TabledPass {
  struct Filter {
    Taps across;
    Taps down;
    bool enlarges;  // both ways, and unturned. Otherwise `across` is in pairs, as `down` always is
  };
  const PassDescriptor& desc;
  const ColourSteps& colour_steps;
  std::vector<Filter> filters;
};

}  // namespace cudafx
