#include "resample/area/downsample.h"

#include "picture/repack.h"
#include "resample/area/area.h"

namespace cudafx {
namespace {

using namespace detail::area;

PlaneParams plan_plane(const Picture& in, const Picture& out, int p,
                       const DownsampleParams& params) {
  const Format& format = *in.format;
  PlaneParams plane;
  plane.in = in.planes[p];
  plane.out = out.planes[p];
  plane.x = AreaAxis(plane.in.width, plane.out.width, params.factor);
  plane.y = AreaAxis(plane.in.height, plane.out.height, params.factor);
  plane.sample_bytes = format.sample_bytes();
  plane.sample_shift = format.shift;
  if (format.is_packed_422()) {
    plane.luma_x = AreaAxis(in.size.width, out.size.width, params.factor);
    plane.luma_channel = format.components[0].channel;
  }
  const auto [alpha_plane, alpha] = format.components[kAlpha];
  if (params.alpha == AlphaMode::Weighted && format.can_premultiply()) plane.weight_channel = alpha;
  if (params.alpha == AlphaMode::Mask && format.has_alpha && p == alpha_plane) {
    plane.mask_channel = alpha;
    plane.opaque = in.channel(kAlpha).peak();
  }
  return plane;
}

void shrink(Device& device, const Picture& in, const Picture& out, const DownsampleParams& params) {
  for_each_field(in, out, [&](const Picture& from, const Picture& to) {
    std::array<PlaneParams, kMaxPlanes> planes;
    size_t count = 0;
    for (int p = 0; p < to.plane_count(); ++p) {
      if (to.planes[p].height > 0) planes[count++] = plan_plane(from, to, p, params);
    }
    on_backend(device,
               [&](auto& backend) { shrink_planes(backend, std::span(planes).first(count)); });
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
