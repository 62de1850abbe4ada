#include "core/launch.cuh"
#include "seamcarve/warps.h"

namespace cudafx {

template void Gpu::for_each(Size, const BoundTile&);

}  // namespace cudafx
