// The CPU's vector loop for halving rows of 8-bit samples.

#include "resample/area/area.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/area/halve_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::area::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

bool halve_vectors(const PlaneParams& /*plane*/, int /*y*/) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

// Writes the plain means. With alpha weighting those are right only if each 2x2 block has a single
// alpha, so it returns false for any other row.
template <class Texel>
bool halve_texels(const PlaneParams& plane, int y) {
  const hn::ScalableTag<Texel> texels;
  const hn::Repartition<uint16_t, decltype(texels)> shorts;
  const int lanes = static_cast<int>(hn::Lanes(texels));
  const int width = plane.out.width;
  if (width < lanes) return false;
  const auto* top = reinterpret_cast<const Texel*>(plane.in.row(2 * y));
  const auto* bottom = reinterpret_cast<const Texel*>(plane.in.row(2 * y + 1));
  auto* out = reinterpret_cast<Texel*>(plane.out.row(y));

  auto differences = hn::Zero(shorts);  // the bits that differ within any block
  for (int next = 0; next < width; next += lanes) {
    const int x = min(next, width - lanes);  // the last vector overlaps the one before it
    const auto evens = [&](const Texel* row) HWY_ATTR {
      return hn::BitCast(shorts, hn::ConcatEven(texels, hn::LoadU(texels, row + 2 * x + lanes),
                                                hn::LoadU(texels, row + 2 * x)));
    };
    const auto odds = [&](const Texel* row) HWY_ATTR {
      return hn::BitCast(shorts, hn::ConcatOdd(texels, hn::LoadU(texels, row + 2 * x + lanes),
                                               hn::LoadU(texels, row + 2 * x)));
    };
    const auto a = evens(top);
    const auto b = odds(top);
    const auto c = evens(bottom);
    const auto d = odds(bottom);
    differences = hn::Or(hn::Or(differences, hn::Xor(a, b)), hn::Or(hn::Xor(a, c), hn::Xor(a, d)));

    const auto sum = [&](const auto& part) HWY_ATTR {
      return hn::Add(hn::Add(hn::Add(part(a), part(b)), hn::Add(part(c), part(d))),
                     hn::Set(shorts, 2));
    };
    const auto low =
        sum([&](auto pairs) HWY_ATTR { return hn::And(pairs, hn::Set(shorts, 0xFF)); });
    const auto high = sum([&](auto pairs) HWY_ATTR { return hn::ShiftRight<8>(pairs); });
    const auto means = hn::Or(hn::ShiftRight<2>(low), hn::ShiftLeft<8>(hn::ShiftRight<2>(high)));
    hn::StoreU(hn::BitCast(texels, means), texels, out + x);
  }
  if (plane.weight_channel == kNoChannel) return true;
  const auto alphas = hn::Set(texels, static_cast<Texel>(0xFFU << 8 * plane.weight_channel));
  return hn::AllTrue(texels,
                     hn::Eq(hn::And(hn::BitCast(texels, differences), alphas), hn::Zero(texels)));
}

bool halve_vectors(const PlaneParams& plane, int y) {
  if (plane.in.texel_bytes == 1) return halve_texels<uint8_t>(plane, y);
  return plane.in.texel_bytes == 2 ? halve_texels<uint16_t>(plane, y)
                                   : halve_texels<uint32_t>(plane, y);
}

#endif

}  // namespace cudafx::detail::area::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::area {

HWY_EXPORT(halve_vectors);

bool try_halving_row(const PlaneParams& plane, int y) {
  return plane.x.is_halving() && plane.y.is_halving() && plane.sample_bytes == 1 &&
         plane.in.texel_bytes != 3 && plane.luma_channel == kNoChannel &&
         plane.mask_channel == kNoChannel && HWY_DYNAMIC_DISPATCH(halve_vectors)(plane, y);
}

}  // namespace cudafx::detail::area
#endif
