#include "core/launch.cuh"
#include "redact/matte.h"

namespace cudafx {

template void Gpu::for_each(Size, const SpreadMatte&);
template void Gpu::for_each(Size, const MixBytes&);
template void Gpu::for_each(Size, const MixShorts&);
template void Gpu::for_each(Size, const MixPixels&);
template void Gpu::for_each(Size, const MixUnalignedPixels&);

}  // namespace cudafx
