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

// Calls `work(first)` for runs of samples that cover the row. The last run overlaps the one before,
// so there is no scalar tail. For a row shorter than one run it does nothing and returns false, and
// so do the functions below.
template <class Work>
HWY_INLINE bool for_each_vector(int count, int run, const Work& work) {
  if (count < run) return false;
  for (int first = 0; first < count; first += run) work(min(first, count - run));
  return true;
}

bool decode_vectors(const uint8_t* from, const SampleCoding coding, int count, float* to) {
  const Floats floats;
  const Ints ints;
  const int lanes = static_cast<int>(hn::Lanes(floats));
  if (coding.kind == SampleKind::U8) {
    return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
      const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Floats>(), from + i);
      hn::StoreU(hn::ConvertTo(floats, hn::PromoteTo(ints, bytes)), floats, to + i);
    });
  }
  if (coding.kind == SampleKind::U16) {
    const auto* shorts = reinterpret_cast<const uint16_t*>(from);
    return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
      const auto wide = hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint16_t, Floats>(), shorts + i));
      const auto value =
          hn::And(hn::ShiftRightSame(wide, coding.shift), hn::Set(ints, coding.peak));
      hn::StoreU(hn::ConvertTo(floats, value), floats, to + i);
    });
  }
  return for_each_vector(count, 4 * lanes, [&](int i) HWY_ATTR {
    const auto pixels = hn::LoadU(ints, reinterpret_cast<const int32_t*>(from + i));
    const auto channel = [&](int c) HWY_ATTR {
      const auto byte = hn::ShiftRightSame(pixels, (8 * c + coding.alpha_rotation) % 32);
      return hn::ConvertTo(floats, hn::And(byte, hn::Set(ints, 0xFF)));
    };
    const auto weight = hn::Max(channel(3), hn::Set(floats, kAlphaEpsilon));
    hn::StoreInterleaved4(hn::Mul(channel(0), weight), hn::Mul(channel(1), weight),
                          hn::Mul(channel(2), weight), weight, floats, to + i);
  });
}

bool encode_vectors(const float* from, const SampleCoding coding, int count, uint8_t* to) {
  const Floats floats;
  const int lanes = static_cast<int>(hn::Lanes(floats));
  if (coding.kind == SampleKind::U8) {
    const hn::Rebind<uint8_t, Floats> bytes;
    return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::LoadU(floats, from + i))), bytes, to + i);
    });
  }
  if (coding.kind == SampleKind::U16) {
    const hn::Rebind<uint16_t, Floats> shorts;
    return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
      const auto value =
          hn::ShiftLeftSame(hn::NearestInt(hn::LoadU(floats, from + i)), coding.shift);
      hn::StoreU(hn::DemoteTo(shorts, value), shorts, reinterpret_cast<uint16_t*>(to) + i);
    });
  }
  const Pixels pixels;
  return for_each_vector(count, 4 * lanes, [&](int i) HWY_ATTR {
    hn::Vec<Floats> first;
    hn::Vec<Floats> second;
    hn::Vec<Floats> third;
    hn::Vec<Floats> weight;
    hn::LoadInterleaved4(floats, from + i, first, second, third, weight);
    const auto unpremultiply = hn::Div(hn::Set(floats, 1), weight);
    const auto channel = [&](int c, hn::Vec<Floats> value, hn::Vec<Floats> gain) HWY_ATTR {
      const auto rounded = hn::BitCast(pixels, hn::MulAdd(value, gain, hn::Set(floats, kRounder)));
      return hn::ShiftLeftSame(hn::And(rounded, hn::Set(pixels, 0xFF)),
                               (8 * c + coding.alpha_rotation) % 32);
    };
    const auto low = hn::Or(channel(0, first, unpremultiply), channel(1, second, unpremultiply));
    const auto high =
        hn::Or(channel(2, third, unpremultiply), channel(3, weight, hn::Set(floats, 1)));
    hn::StoreU(hn::Or(low, high), pixels, reinterpret_cast<uint32_t*>(to + i));
  });
}

bool decode_fixed(const uint8_t* from, int count, Fixed* to) {
  const hn::ScalableTag<Fixed> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  const int lanes = static_cast<int>(hn::Lanes(shorts));
  return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
    const auto centred =
        hn::Sub(hn::PromoteTo(shorts, hn::LoadU(bytes, from + i)), hn::Set(shorts, 128));
    hn::StoreU(hn::ShiftLeft<7>(centred), shorts, to + i);
  });
}

bool encode_fixed(const Fixed* from, int count, uint8_t* to) {
  const hn::ScalableTag<Fixed> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  const int lanes = static_cast<int>(hn::Lanes(shorts));
  return for_each_vector(count, lanes, [&](int i) HWY_ATTR {
    const auto raised = hn::Add(hn::LoadU(shorts, from + i), hn::Set(shorts, kBiasAndRounding));
    hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<7>(raised)), bytes, to + i);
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

HWY_EXPORT(decode_vectors);
HWY_EXPORT(encode_vectors);
HWY_EXPORT(decode_fixed);
HWY_EXPORT(encode_fixed);
HWY_EXPORT(common_bits);

void decode_row(const uint8_t* from, const SampleCoding& coding, int count, float* to) {
  if (HWY_DYNAMIC_DISPATCH(decode_vectors)(from, coding, count, to)) return;
  const size_t bytes = coding.bytes();
  dispatch_kind(coding.kind, [&]<SampleKind kKind>() {
    for (int i = 0; i < count; i += 4) {
      const int rest = min(4, count - i);
      std::array<uint32_t, 2> words{};
      std::memcpy(words.data(), from + i * bytes, rest * bytes);
      std::copy_n(decode<kKind>(words.data(), coding).begin(), rest, to + i);
    }
  });
}

void encode_row(const float* from, const SampleCoding& coding, int count, uint8_t* to) {
  if (HWY_DYNAMIC_DISPATCH(encode_vectors)(from, coding, count, to)) return;
  const size_t bytes = coding.bytes();
  dispatch_kind(coding.kind, [&]<SampleKind kKind>() {
    for (int i = 0; i < count; i += 4) {
      const int rest = min(4, count - i);
      Float4 values{};
      std::copy_n(from + i, rest, values.begin());
      std::array<uint32_t, 2> words{};
      encode<kKind>(values, coding, words.data());
      std::memcpy(to + i * bytes, words.data(), rest * bytes);
    }
  });
}

void decode_row(const uint8_t* from, const SampleCoding& /*coding*/, int count, Fixed* to) {
  if (HWY_DYNAMIC_DISPATCH(decode_fixed)(from, count, to)) return;
  for (int i = 0; i < count; ++i) to[i] = static_cast<Fixed>((from[i] - 128) * 128);
}

void encode_row(const Fixed* from, const SampleCoding& /*coding*/, int count, uint8_t* to) {
  if (HWY_DYNAMIC_DISPATCH(encode_fixed)(from, count, to)) return;
  for (int i = 0; i < count; ++i)
    to[i] = static_cast<uint8_t>((from[i] + HWY_NAMESPACE::kBiasAndRounding) >> 7);
}

bool is_opaque(const uint8_t* pixels, const SampleCoding& coding, int count) {
  const uint32_t common = HWY_DYNAMIC_DISPATCH(common_bits)(pixels, count);
  return byte_of(rotate_right(common, coding.alpha_rotation), 3) == 0xFF;
}

}  // namespace cudafx::detail::blur
#endif
