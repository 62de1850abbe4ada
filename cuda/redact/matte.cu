// The kernels for the steps of matte.h. They have a thread for each texel.

#include "core/launch.cuh"
#include "redact/matte.h"

namespace cudafx {

using namespace detail::redact;

template void Gpu::for_each(Size, const FeatherMatte&);
template void Gpu::for_each(Size, const BlendU8&);
template void Gpu::for_each(Size, const BlendU16&);
template void Gpu::for_each(Size, const BlendPixels&);
template void Gpu::for_each(Size, const BlendUnalignedPixels&);

}  // namespace cudafx
