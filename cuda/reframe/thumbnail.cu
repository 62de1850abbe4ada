#include "core/launch.cuh"
#include "reframe/thumbnail.h"

namespace cudafx {

template void Gpu::for_each(Size, const detail::reframe::AverageCell&);

}  // namespace cudafx
