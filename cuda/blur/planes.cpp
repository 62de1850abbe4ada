#include "blur/planes.h"

#include "picture/copy.h"
#include "picture/repack.h"

namespace cudafx::detail::blur {

void with_separate_planes(Device& device, const Picture& in, const Picture& out, bool premultiply,
                          const std::function<void(const Picture&, const Picture&)>& work) {
  if (!in.format->is_packed_422()) return in_working_format(device, in, out, premultiply, work);

  Format aliased = *in.format;
  aliased.plane_count = 2;
  aliased.planes = {PlaneFormat{2}, in.format->planes[0]};
  aliased.components[1].plane = aliased.components[2].plane = 1;
  const auto as_aliased = [&](Picture picture) {
    const Plane packed = picture.planes[0];
    picture.format = &aliased;
    picture.planes = {Plane{packed.data, packed.stride, picture.size.width, packed.height, 2},
                      packed};
    return picture;
  };
  work(as_aliased(in), as_aliased(out));

  // At an odd width, each row ends in a luma sample that belongs to no pixel. It could reveal what
  // was to be hidden, so it gets the value of its neighbour.
  if (out.size.width % 2 == 0) return;
  const auto luma_at = [&](ptrdiff_t x) {
    return Plane{out.planes[0].data + 2 * x + aliased.components[0].channel, out.planes[0].stride,
                 1, out.size.height, 1};
  };
  copy_planes(device, std::array{PlaneCopy{luma_at(out.size.width - 1), luma_at(out.size.width)}});
}

}  // namespace cudafx::detail::blur
