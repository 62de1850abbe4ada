// The kernels for output of more than 8 bits.

#include "resample/dispatch.cuh"

namespace cudafx::detail::resample {

template Kernels kernels_for<Precision::SplitHalf>(std::span<const Pass> passes);

}  // namespace cudafx::detail::resample
