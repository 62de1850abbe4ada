// The CPU's table of weights for a FilterAxis. It has the same number of taps for every output.
#pragma once

#include "resample/pass.h"
#include "resample/table_cache.h"

namespace cudafx::detail::resample {

struct Taps {
  // The table has this many more outputs beyond either end, which repeat the output at that end.
  static constexpr int kMargin = 36;

  FilterAxis axis;
  int taps = 0;
  const int* firsts = nullptr;   // the first source of each output
  const float* table = nullptr;  // the weights, with a row of outputs for each tap

  // If `paired`, each even output and the next get the same window, so that they can share loads.
  static Taps of(Cpu& cpu, TableCache& tables, const FilterAxis& axis, bool paired);

  SourceRange window(int output) const { return {firsts[output], firsts[output] + taps - 1}; }
  // Returns the distance in `table` from one tap of an output to its next.
  ptrdiff_t pitch() const { return axis.outputs + 2 * kMargin; }

  SourceRange sources_of(int first_output, int count) const {
    const SourceRange head = window(first_output);
    const SourceRange tail = window(first_output + count - 1);
    return {min(head.first, tail.first), max(head.last, tail.last)};
  }
  // Returns an upper bound on the length of sources_of().
  int max_sources(int count) const {
    return static_cast<int>(min<double>((count + 2) * axis.ratio + taps + 2, axis.length));
  }

  // Whether the outputs are copies of consecutive sources.
  bool is_translation() const {
    return axis.is_point_sampled() && axis.step == 1 && axis.origin > axis.readable.first - 0.5;
  }
};

// A pass, with tables in place of its filters.
struct TabledPass {
  struct Filter {
    Taps horizontal;
    Taps vertical;
    // Whether neither axis shrinks and the pass doesn't transpose. The horizontal taps are paired
    // unless this is so, and the vertical taps always are.
    bool upscales;
  };
  PassDescriptor desc;
  ColourSteps colour_steps;
  std::vector<Filter> filters;
};

// Runs the passes of one placement in 16-bit fixed point. It does nothing and returns false if that
// path doesn't support them.
bool try_fixed_point(Cpu& cpu, std::span<const TabledPass> passes);

}  // namespace cudafx::detail::resample
