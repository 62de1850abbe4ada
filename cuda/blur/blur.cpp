#include "blur/blur.h"

#include "blur/patch.h"
#include "picture/repack.h"

namespace cudafx {

void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params) {
  in_working_format(
      device, in, out, params.weigh_by_alpha, [&](const Picture& from, const Picture& to) {
        const Samples samples = Samples::of(*from.format, params.weigh_by_alpha);
        PatchQueue patches(device, from, params.weigh_by_alpha, Effect::Blur);

        for (const PlanePart& part : parts_of(from)) {
          const auto [x, y] = gaussians_for(from, part.plane, params);
          const PlaneBlur job{part.of(from), part.of(to), samples, x, y};
          bool done = false;
          on_backend(device, [&](auto& backend) { done = try_direct_blur(backend, job); });
          if (!done) patches.add_blurred(Patch::of(job.in, job.out, Rect::of(job.in.size())), x, y);
        }
        patches.apply();
      });
}

}  // namespace cudafx
