#include "colour/split.h"

#include "colour/conversion.h"
#include "picture/copy.h"

namespace cudafx {
namespace {

using namespace detail::colour;

// Returns the upper (0) or the lower (1) half of a plane.
Plane half_of(const Plane& plane, int which) {
  return plane.crop({0, which * plane.height / 2, plane.width, plane.height / 2});
}

}  // namespace

void split(Device& device, const Picture& rgb, const Picture& nv12, SplitPart part) {
  const TraceScope trace(device, "split");
  SplitParams params{
      rgb.planes[0], {}, {}, FixedPointMatrix::between(rgb, nv12), layout_of_rgb(*rgb.format)};
  for (int half = 0; half < 2; ++half) {
    if (part == SplitPart::Both) {
      params.y_and_u[half] = half_of(nv12.planes[0], half);
      params.v_rows[half] = half_of(nv12.planes[1], half);
    } else if (part == (half == 0 ? SplitPart::A : SplitPart::B)) {
      params.y_and_u[half] = nv12.planes[0];
      params.v_rows[half] = nv12.planes[1];
    }
  }
  on_backend(device, [&](auto& backend) { split_frame(backend, params); });
}

void merge(Device& device, const Picture& both, const Picture& y444) {
  const TraceScope trace(device, "merge");
  std::vector<PlaneCopy> copies;
  for (int half = 0; half < 2; ++half) {
    copies.push_back({half_of(both.planes[0], half), y444.planes[half]});
    const Plane v_rows = y444.planes[2].field(half);
    if (both.plane_count() == 2) {
      copies.push_back({half_of(both.planes[1], half), v_rows});
    } else {
      const Interleave interleave{half_of(both.planes[1], half), half_of(both.planes[2], half),
                                  v_rows};
      for_each(device, interleave.even.size(), interleave);
    }
  }
  copy_planes(device, copies);
}

}  // namespace cudafx
