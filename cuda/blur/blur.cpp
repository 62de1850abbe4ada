#include "blur/blur.h"

#include "blur/patch.h"
#include "picture/packed422.h"

namespace cudafx {

void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params) {
  with_422_unpacked(device, in, out, [&](const Picture& planar_in, const Picture& planar_out) {
    const Format& format = *planar_in.format;
    const Samples samples = Samples::of(format, params.weigh_by_alpha);
    PatchQueue patches(device, planar_in, params.weigh_by_alpha, Effect::Blur);

    for (const PlanePart& part : parts_of(planar_in, params.packing, params.interlaced)) {
      const auto [x, y] = gaussians_for(format, part.plane, params);
      const PlaneBlur job{part.of(planar_in), part.of(planar_out), samples, x, y};
      bool done = false;
      on_backend(device, [&](auto& backend) { done = try_direct_blur(backend, job); });
      if (!done) patches.add_blurred(Patch::of(job.in, job.out, Rect::of(job.in.size())), x, y);
    }
    patches.apply();
  });
}

}  // namespace cudafx
