#include "blur/blur.h"

#include "blur/patch.h"
#include "core/packed422.h"

namespace cudafx {

void blur(Device& device, const Frame& in, const Frame& out, const BlurParams& params) {
  with_422_unpacked(device, in, out, [&](const Frame& planar_in, const Frame& planar_out) {
    const Format& format = *planar_in.format;
    const Samples samples = Samples::of(format, params.weigh_by_alpha);
    Painter painter(device, planar_in, params.weigh_by_alpha, Ink::Blurred);

    for (const PlanePart& part : parts_of(planar_in, params.packing, params.interlaced)) {
      const auto [x, y] = gaussians_for(format, part.plane, params);
      const PlaneBlur job{part.of(planar_in), part.of(planar_out), samples, x, y};
      bool done = false;
      on_backend(device, [&](auto& backend) { done = try_direct_blur(backend, job); });
      if (!done) painter.add_blurred(Patch::of(job.in, job.out, Rect::of(job.in.size())), x, y);
    }
    painter.paint();
  });
}

}  // namespace cudafx
