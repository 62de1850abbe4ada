// The vector loop for halving rows of bytes.

#include "resample/area/area.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/area/halve_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

bool halve_vectors(const Shrinking& /*job*/, int /*y*/) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

template <class Texel>
bool halve_texels(const Shrinking& job, int y) {
  const hn::ScalableTag<Texel> texels;
  const hn::Repartition<uint16_t, decltype(texels)> shorts;
  const int lanes = static_cast<int>(hn::Lanes(texels));
  const int width = job.out.width;
  if (width < lanes) return false;
  const auto* top = reinterpret_cast<const Texel*>(job.in.row(2 * y));
  const auto* bottom = reinterpret_cast<const Texel*>(job.in.row(2 * y + 1));
  auto* out = reinterpret_cast<Texel*>(job.out.row(y));

  auto differences = hn::Zero(shorts);  // between the texels of any one block
  for (int next = 0; next < width; next += lanes) {
    const int x = min(next, width - lanes);  // the last vector overlaps the one before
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
  if (job.weighting_alpha == kNoChannel) return true;
  const auto alphas = hn::Set(texels, static_cast<Texel>(0xFFU << 8 * job.weighting_alpha));
  return hn::AllTrue(texels,
                     hn::Eq(hn::And(hn::BitCast(texels, differences), alphas), hn::Zero(texels)));
}

bool halve_vectors(const Shrinking& job, int y) {
  if (job.in.texel_bytes == 1) return halve_texels<uint8_t>(job, y);
  return job.in.texel_bytes == 2 ? halve_texels<uint16_t>(job, y) : halve_texels<uint32_t>(job, y);
}

#endif

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

HWY_EXPORT(halve_vectors);

bool try_halving_row(const Shrinking& job, int y) {
  return job.x.halves() && job.y.halves() && job.sample_bytes == 1 && job.in.texel_bytes != 3 &&
         job.first_luma == kNoChannel && job.masking_alpha == kNoChannel &&
         HWY_DYNAMIC_DISPATCH(halve_vectors)(job, y);
}

}  // namespace cudafx
#endif
