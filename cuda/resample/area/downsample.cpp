#include "resample/area/downsample.h"

#include "resample/area/area.h"

namespace cudafx {
namespace {

Shrinking plan_plane(const Picture& in, const Picture& out, int p, const DownsampleParams& params) {
  const Format& format = *in.format;
  Shrinking job;
  job.in = in.planes[p];
  job.out = out.planes[p];
  job.x = Axis(job.in.width, job.out.width, params.factor);
  job.y = Axis(job.in.height, job.out.height, params.factor);
  job.sample_bytes = format.sample_bytes();
  job.sample_shift = format.shift;
  if (format.is_packed_422()) {
    job.luma_x = Axis(in.size.width, out.size.width, params.factor);
    job.first_luma = format.components[0].channel;
  }
  if (params.alpha == ShrinkAlpha::Weighted) job.weighting_alpha = format.alpha;
  if (params.alpha == ShrinkAlpha::Mask) job.masking_alpha = format.alpha;
  return job;
}

}  // namespace

void downsample(Device& device, const Picture& in, const Picture& out,
                const DownsampleParams& params) {
  for_each_field(in, out, params.interlaced, [&](const Picture& from, const Picture& to) {
    std::array<Shrinking, kMaxPlanes> planes;
    size_t count = 0;
    for (int p = 0; p < to.plane_count(); ++p) {
      if (to.planes[p].height > 0) planes[count++] = plan_plane(from, to, p, params);
    }
    on_backend(device,
               [&](auto& backend) { run_shrinking(backend, std::span(planes).first(count)); });
  });
}

}  // namespace cudafx
