// Conversions of rows between stored samples and the floats or fixed point that the blurs filter.

#include <cstring>

#include "blur/rows.h"
#include "blur/samples.h"
#include "picture/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "blur/rows_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::blur::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Pixels = hn::RebindToUnsigned<Floats>;

// Restores the 128 that a `Fixed` lacks, and adds half a code to round to nearest.
constexpr Fixed kBiasAndRounding = 128 * 128 + 64;

// Calls `work(from, to)` for runs of samples that cover the row. The last run overlaps the one
// before, so there is no scalar tail. A row shorter than one run goes through padded copies.
template <class From, class To, class Work>
HWY_INLINE void for_each_run(const From* from, To* to, int count, size_t lanes, const Work& work) {
  const int run = static_cast<int>(lanes);
  if (count >= run) {
    for (int i = 0; i < count - run; i += run) work(from + i, to + i);
    return work(from + count - run, to + count - run);
  }
  std::array<From, 4 * hn::MaxLanes(Floats())> padded_from{};
  std::array<To, 4 * hn::MaxLanes(Floats())> padded_to{};
  std::memcpy(padded_from.data(), from, count * sizeof(From));
  work(padded_from.data(), padded_to.data());
  std::memcpy(to, padded_to.data(), count * sizeof(To));
}

void decode_floats(const uint8_t* row, const SampleCoding coding, int count, float* values) {
  const Floats floats;
  const Ints ints;
  const size_t lanes = hn::Lanes(floats);
  if (coding.kind == SampleKind::U8) {
    return for_each_run(row, values, count, lanes, [&](const uint8_t* from, float* to) HWY_ATTR {
      const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Floats>(), from);
      hn::StoreU(hn::ConvertTo(floats, hn::PromoteTo(ints, bytes)), floats, to);
    });
  }
  if (coding.kind == SampleKind::U16) {
    const auto* shorts = reinterpret_cast<const uint16_t*>(row);
    return for_each_run(
        shorts, values, count, lanes, [&](const uint16_t* from, float* to) HWY_ATTR {
          const auto wide = hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint16_t, Floats>(), from));
          const auto value =
              hn::And(hn::ShiftRightSame(wide, coding.shift), hn::Set(ints, coding.peak));
          hn::StoreU(hn::ConvertTo(floats, value), floats, to);
        });
  }
  for_each_run(row, values, count, 4 * lanes, [&](const uint8_t* from, float* to) HWY_ATTR {
    const auto pixels = hn::LoadU(ints, reinterpret_cast<const int32_t*>(from));
    const auto channel = [&](int c) HWY_ATTR {
      const auto byte = hn::ShiftRightSame(pixels, (8 * c + coding.alpha_rotation) % 32);
      return hn::ConvertTo(floats, hn::And(byte, hn::Set(ints, 0xFF)));
    };
    const auto weight = hn::Max(channel(3), hn::Set(floats, kAlphaEpsilon));
    hn::StoreInterleaved4(hn::Mul(channel(0), weight), hn::Mul(channel(1), weight),
                          hn::Mul(channel(2), weight), weight, floats, to);
  });
}

void encode_floats(const float* values, const SampleCoding coding, int count, uint8_t* row) {
  const Floats floats;
  const size_t lanes = hn::Lanes(floats);
  if (coding.kind == SampleKind::U8) {
    const hn::Rebind<uint8_t, Floats> bytes;
    return for_each_run(values, row, count, lanes, [&](const float* from, uint8_t* to) HWY_ATTR {
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::LoadU(floats, from))), bytes, to);
    });
  }
  if (coding.kind == SampleKind::U16) {
    const hn::Rebind<uint16_t, Floats> shorts;
    auto* codes = reinterpret_cast<uint16_t*>(row);
    return for_each_run(values, codes, count, lanes, [&](const float* from, uint16_t* to) HWY_ATTR {
      const auto value = hn::ShiftLeftSame(hn::NearestInt(hn::LoadU(floats, from)), coding.shift);
      hn::StoreU(hn::DemoteTo(shorts, value), shorts, to);
    });
  }
  const Pixels pixels;
  for_each_run(values, row, count, 4 * lanes, [&](const float* from, uint8_t* to) HWY_ATTR {
    hn::Vec<Floats> first;
    hn::Vec<Floats> second;
    hn::Vec<Floats> third;
    hn::Vec<Floats> weight;
    hn::LoadInterleaved4(floats, from, first, second, third, weight);
    const auto unpremultiply = hn::Div(hn::Set(floats, 1), weight);
    const auto channel = [&](int c, hn::Vec<Floats> value, hn::Vec<Floats> gain) HWY_ATTR {
      const auto rounded = hn::BitCast(pixels, hn::MulAdd(value, gain, hn::Set(floats, kRounder)));
      return hn::ShiftLeftSame(hn::And(rounded, hn::Set(pixels, 0xFF)),
                               (8 * c + coding.alpha_rotation) % 32);
    };
    const auto low = hn::Or(channel(0, first, unpremultiply), channel(1, second, unpremultiply));
    const auto high =
        hn::Or(channel(2, third, unpremultiply), channel(3, weight, hn::Set(floats, 1)));
    hn::StoreU(hn::Or(low, high), pixels, reinterpret_cast<uint32_t*>(to));
  });
}

void decode_fixed(const uint8_t* row, int count, Fixed* values) {
  const hn::ScalableTag<Fixed> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  for_each_run(row, values, count, hn::Lanes(shorts), [&](const uint8_t* from, Fixed* to) HWY_ATTR {
    const auto wide = hn::PromoteTo(shorts, hn::LoadU(bytes, from));
    hn::StoreU(hn::ShiftLeft<7>(hn::Sub(wide, hn::Set(shorts, 128))), shorts, to);
  });
}

void encode_fixed(const Fixed* values, int count, uint8_t* row) {
  const hn::ScalableTag<Fixed> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  for_each_run(values, row, count, hn::Lanes(shorts), [&](const Fixed* from, uint8_t* to) HWY_ATTR {
    const auto raised = hn::Add(hn::LoadU(shorts, from), hn::Set(shorts, kBiasAndRounding));
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<7>(raised)), bytes, to);
  });
}

// The AND of all the pixels. The compiler vectorises this loop for each target.
uint32_t common_bits(const uint8_t* from, int count) {
  uint32_t common = UINT32_MAX;
  for (ptrdiff_t i = 0; i < count; ++i) {
    uint32_t pixel = 0;
    std::memcpy(&pixel, from + 4 * i, 4);
    common &= pixel;
  }
  return common;
}

}  // namespace cudafx::detail::blur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::blur {

HWY_EXPORT(decode_floats);
HWY_EXPORT(encode_floats);
HWY_EXPORT(decode_fixed);
HWY_EXPORT(encode_fixed);
HWY_EXPORT(common_bits);

void decode_row(const uint8_t* from, const SampleCoding& coding, int count, float* to) {
  HWY_DYNAMIC_DISPATCH(decode_floats)(from, coding, count, to);
}

void encode_row(const float* from, const SampleCoding& coding, int count, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(encode_floats)(from, coding, count, to);
}

void decode_row(const uint8_t* from, const SampleCoding& /*coding*/, int count, Fixed* to) {
  HWY_DYNAMIC_DISPATCH(decode_fixed)(from, count, to);
}

void encode_row(const Fixed* from, const SampleCoding& /*coding*/, int count, uint8_t* to) {
  HWY_DYNAMIC_DISPATCH(encode_fixed)(from, count, to);
}

bool is_opaque(const uint8_t* pixels, const SampleCoding& coding, int count) {
  const uint32_t common = HWY_DYNAMIC_DISPATCH(common_bits)(pixels, count);
  return byte_of(rotate_right(common, coding.alpha_rotation), 3) == 0xFF;
}

}  // namespace cudafx::detail::blur
#endif
