#include "blur/layers.h"

#include "picture/copy.h"
#include "picture/repack.h"

namespace cudafx {

void in_planes(Device& device, const Picture& in, const Picture& out, bool premultiply,
               const std::function<void(const Picture&, const Picture&)>& work) {
  if (!in.format->is_packed_422()) return in_working_format(device, in, out, premultiply, work);

  Format layered = *in.format;
  layered.plane_count = 2;
  layered.planes = {PlaneFormat{2}, in.format->planes[0]};
  layered.components[1].plane = layered.components[2].plane = 1;
  const auto layers_of = [&](Picture picture) {
    const Plane both = picture.planes[0];
    picture.format = &layered;
    picture.planes = {Plane{both.data, both.stride, picture.size.width, both.height, 2}, both};
    return picture;
  };
  work(layers_of(in), layers_of(out));

  // At an odd width a row ends in a spare luma, which could show what was to be hidden.
  if (out.size.width % 2 == 0) return;
  const auto luma_at = [&](ptrdiff_t x) {
    return Plane{out.planes[0].data + 2 * x + layered.components[0].channel, out.planes[0].stride,
                 1, out.size.height, 1};
  };
  copy_planes(device, std::array{PlaneCopy{luma_at(out.size.width - 1), luma_at(out.size.width)}});
}

}  // namespace cudafx
