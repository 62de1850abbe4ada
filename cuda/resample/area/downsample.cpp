#include "resample/area/downsample.h"

#include "picture/repack.h"
#include "resample/area/area.h"

namespace cudafx {
namespace {

Shrinking plan_plane(const Picture& in, const Picture& out, int p, const DownsampleParams& params) {
  const Format& format = *in.format;
  Shrinking job;
  job.in = in.planes[p];
  job.out = out.planes[p];
  job.x = AreaAxis(job.in.width, job.out.width, params.factor);
  job.y = AreaAxis(job.in.height, job.out.height, params.factor);
  job.sample_bytes = format.sample_bytes();
  job.sample_shift = format.shift;
  if (format.is_packed_422()) {
    job.luma_x = AreaAxis(in.size.width, out.size.width, params.factor);
    job.first_luma = format.components[0].channel;
  }
  const auto [alpha_plane, alpha] = format.components[kAlpha];
  if (params.alpha == AlphaMode::Weighted && format.can_premultiply()) job.weighting_alpha = alpha;
  if (params.alpha == AlphaMode::Mask && format.has_alpha && p == alpha_plane) {
    job.masking_alpha = alpha;
    job.opaque = in.channel(kAlpha).peak();
  }
  return job;
}

void shrink(Device& device, const Picture& in, const Picture& out, const DownsampleParams& params) {
  for_each_field(in, out, [&](const Picture& from, const Picture& to) {
    std::array<Shrinking, kMaxPlanes> planes;
    size_t count = 0;
    for (int p = 0; p < to.plane_count(); ++p) {
      if (to.planes[p].height > 0) planes[count++] = plan_plane(from, to, p, params);
    }
    on_backend(device,
               [&](auto& backend) { run_shrinking(backend, std::span(planes).first(count)); });
  });
}

}  // namespace

void downsample(Device& device, const Picture& in, const Picture& out,
                const DownsampleParams& params) {
  if (in.format->is_packed_422()) return shrink(device, in, out, params);
  in_working_format(
      device, in, out, params.alpha == AlphaMode::Weighted,
      [&](const Picture& from, const Picture& to) { shrink(device, from, to, params); });
}

}  // namespace cudafx
