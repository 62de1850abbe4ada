#include "picture/fill.h"

#include "core/launch.cuh"

namespace cudafx {

template void Gpu::for_each(Size, const FillTexels&);

}  // namespace cudafx
