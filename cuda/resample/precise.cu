#include "resample/choice.cuh"

namespace cudafx {

template Kernel kernel_for<true>(std::span<const Pass> passes);

}  // namespace cudafx
