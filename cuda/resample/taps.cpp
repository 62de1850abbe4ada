#include "resample/taps.h"

#include <algorithm>

namespace cudafx {

Taps Taps::of(Cpu& cpu, TableCache& tables, const Axis& axis) {
  const int outputs = axis.outputs + 2 * kMargin;
  const auto [memory, is_stale, width] = tables.next(cpu, {axis}, [&](const Axis& longest) {
    return outputs * (sizeof(int) + longest.most_taps() * sizeof(float));
  });
  auto* firsts = reinterpret_cast<int*>(memory) + kMargin;
  for (int output = 0; is_stale && output < axis.outputs; ++output)
    width = greater(output == 0 ? 0 : width, axis.sources_of(output).count());
  const int taps = width;
  auto* table =
      reinterpret_cast<float*>(memory + outputs * sizeof(int)) + ptrdiff_t{kMargin} * taps;
  if (is_stale) {
    cpu.for_each_row({taps, outputs}, [&](int index) {
      const int output = index - kMargin;
      // Runs that an edge cuts short are filled up with zeros, inside the plane.
      const int first = firsts[output] = lesser(axis.sources_of(output).first, axis.length - taps);
      float* weights = table + ptrdiff_t{output} * taps;
      std::fill_n(weights, taps, 0.0F);
      axis.for_each_source(output,
                           [&](int source, float weight) { weights[source - first] = weight; });
    });
  }
  return {axis, taps, firsts, table};
}

}  // namespace cudafx
