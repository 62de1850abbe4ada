// Instantiates a kernel for each of the cheap steps, with a thread for each point of its extent.

#include "core/launch.cuh"
#include "seamcarve/removal.h"
#include "seamcarve/statistics.h"
#include "seamcarve/steps.h"

namespace cudafx {

using namespace detail::seamcarve;

template void Gpu::for_each(Size, const MeasureParts<SceneChange>&);
template void Gpu::for_each(Size, const SumRows<SceneChange::Sum>&);
template void Gpu::for_each(Size, const Conclude<SceneChange>&);
template void Gpu::for_each(Size, const MeasureParts<SeamUpdateBenefit>&);
template void Gpu::for_each(Size, const SumRows<SeamUpdateBenefit::Sum>&);
template void Gpu::for_each(Size, const Conclude<SeamUpdateBenefit>&);
template void Gpu::for_each(Size, const UpdateBackground&);
template void Gpu::for_each(Size, const MarkSubjects&);
template void Gpu::for_each(Size, const WeighSubjects&);
template void Gpu::for_each(Size, const SetPenalties&);
template void Gpu::for_each(Size, const FillWorkImage&);
template void Gpu::for_each(Size, const RecordKept&);
template void Gpu::for_each(Size, const BuildMap&);
template void Gpu::for_each(Size, const CountRemaining&);
template void Gpu::for_each(Size, const ProtectAllButObjects&);
template void Gpu::for_each(Size, const WidenAfterRemoval&);
template void Gpu::for_each(Size, const Gather<1>&);
template void Gpu::for_each(Size, const Gather<2>&);
template void Gpu::for_each(Size, const Gather<3>&);
template void Gpu::for_each(Size, const Gather<4>&);
template void Gpu::for_each(Size, const MapBoxes&);
template void Gpu::for_each(Size, const BoundMeshTile&);

}  // namespace cudafx
