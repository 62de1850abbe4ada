#include "core/launch.cuh"
#include "seamcarve/steps.h"

namespace cudafx {

template void Gpu::for_each(Size, const ProbeChange&);
template void Gpu::for_each(Size, const TotalChange&);
template void Gpu::for_each(Size, const FillSheet&);
template void Gpu::for_each(Size, const RememberKept&);
template void Gpu::for_each(Size, const BuildMap&);
template void Gpu::for_each(Size, const Resample&);
template void Gpu::for_each(Size, const FollowBoxes&);

}  // namespace cudafx
