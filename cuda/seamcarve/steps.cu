#include "core/launch.cuh"
#include "seamcarve/probes.h"
#include "seamcarve/removal.h"
#include "seamcarve/steps.h"

namespace cudafx {

template void Gpu::for_each(Size, const MeasureParts<ProbeChange>&);
template void Gpu::for_each(Size, const AddUpLines<ProbeChange::Sum>&);
template void Gpu::for_each(Size, const Conclude<ProbeChange>&);
template void Gpu::for_each(Size, const MeasureParts<ProbeMerit>&);
template void Gpu::for_each(Size, const AddUpLines<ProbeMerit::Sum>&);
template void Gpu::for_each(Size, const Conclude<ProbeMerit>&);
template void Gpu::for_each(Size, const UpdateBackground&);
template void Gpu::for_each(Size, const MarkSubjects&);
template void Gpu::for_each(Size, const WeighSubjects&);
template void Gpu::for_each(Size, const SetPenalties&);
template void Gpu::for_each(Size, const FillSheet&);
template void Gpu::for_each(Size, const RememberKept&);
template void Gpu::for_each(Size, const BuildMap&);
template void Gpu::for_each(Size, const CountMarked&);
template void Gpu::for_each(Size, const ProtectAllButObjects&);
template void Gpu::for_each(Size, const WidenRest&);
template void Gpu::for_each(Size, const Resample<1>&);
template void Gpu::for_each(Size, const Resample<2>&);
template void Gpu::for_each(Size, const Resample<3>&);
template void Gpu::for_each(Size, const Resample<4>&);
template void Gpu::for_each(Size, const FollowBoxes&);

}  // namespace cudafx
