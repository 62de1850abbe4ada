#include "blur/blur.h"

#include "blur/direct.h"
#include "blur/patch.h"
#include "blur/planes.h"

namespace cudafx {
namespace detail::blur {
namespace {

std::vector<PlaneBlur> plane_blurs(const Picture& in, const Picture& out,
                                   const BlurParams& params) {
  std::vector<PlaneBlur> planes;
  for (const PlanePart& part : parts_of(in)) {
    const auto [x, y] = gaussians_for(in, part.plane, params);
    const SampleCoding coding = SampleCoding::of(*in.format, part.plane, params.premultiply);
    planes.push_back({part.of(in), part.of(out), coding, x, y});
  }
  return planes;
}

// The direct blur can filter the aliased luma and chroma of packed 4:2:2 in one sweep. `aliased`
// lists all luma and then all chroma. The result is empty if the two eyes share a U and V pair.
std::vector<PlaneBlur> as_packed_422(const Picture& in, std::span<const PlaneBlur> aliased) {
  if (eye_rect(in.size, in.packing, 1).x % 2 != 0) return {};
  const std::span lumas = aliased.first(aliased.size() / 2);
  const PlaneBlur& chroma = aliased.back();
  std::vector<PlaneBlur> planes(lumas.begin(), lumas.end());
  for (PlaneBlur& plane : planes) {
    plane.coding = {};
    plane.packed_chroma = {chroma.coding.shift / 8, chroma.x};
  }
  return planes;
}

template <class Backend>
void blur_planes(Backend& backend, const Picture& in, const Picture& out,
                 const BlurParams& params) {
  const std::vector<PlaneBlur> planes = plane_blurs(in, out, params);
  const bool is_aliased = has_aliased_planes(*in.format);
  if (is_aliased) {
    const std::vector<PlaneBlur> packed = as_packed_422(in, planes);
    if (!packed.empty() && prefers_direct_blur(backend, packed[0], packed))
      return blur_directly(backend, packed);
  }

  std::vector<PlaneBlur> direct;
  PatchQueue coarse(backend, in, Effect::Blur);
  for (const PlaneBlur& plane : planes) {
    if (!is_aliased && prefers_direct_blur(backend, plane, planes)) {
      direct.push_back(plane);
      continue;
    }
    Patch patch = Patch::of(plane.in, plane.out, plane.coding);
    // Aliased luma is written first, when the output has no chroma yet that it must preserve.
    if (!patch.is_aliased_chroma()) patch.coding.preserved_bits = 0;
    patch.set_gaussians(backend, plane.x, plane.y, params.sigma);
    coarse.add(patch);
  }
  if (!direct.empty()) blur_directly(backend, direct);
  coarse.apply();
}

}  // namespace

std::vector<float> PlaneBlur::horizontal_taps(int byte) const {
  const bool is_chroma = byte == packed_chroma.byte;
  std::vector<float> taps(horizontal_radius() + 1);
  size_t distance = 0;
  for (const float tap : (is_chroma ? packed_chroma.x : x).taps()) {
    taps[distance] = tap;
    distance += is_chroma ? 2 : 1;
  }
  return taps;
}

}  // namespace detail::blur

void blur(Device& device, const Picture& in, const Picture& out, const BlurParams& params) {
  using namespace detail::blur;
  with_separate_planes(
      device, in, out, params.premultiply, [&](const Picture& from, const Picture& to) {
        on_backend(device, [&](auto& backend) { blur_planes(backend, from, to, params); });
      });
}

}  // namespace cudafx
