#include "blur/quad.h"
#include "blur/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "blur/rows_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Pixels = hn::RebindToUnsigned<Floats>;

// Both return how many samples they did, in whole vectors.
int decode_vectors(const uint8_t* from, const Samples& samples, int count, float* to) {
  const Floats floats;
  const Ints ints;
  const int lanes = static_cast<int>(hn::Lanes(floats));
  int i = 0;
  if (samples.kind == SampleKind::Bytes) {
    for (; i + lanes <= count; i += lanes) {
      const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Floats>(), from + i);
      hn::StoreU(hn::ConvertTo(floats, hn::PromoteTo(ints, bytes)), floats, to + i);
    }
  } else if (samples.kind == SampleKind::Shorts) {
    const auto* shorts = reinterpret_cast<const uint16_t*>(from);
    for (; i + lanes <= count; i += lanes) {
      const auto wide = hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint16_t, Floats>(), shorts + i));
      const auto value =
          hn::And(hn::ShiftRightSame(wide, samples.shift), hn::Set(ints, samples.peak));
      hn::StoreU(hn::ConvertTo(floats, value), floats, to + i);
    }
  } else {
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      const auto pixels = hn::LoadU(ints, reinterpret_cast<const int32_t*>(from + i));
      const auto channel = [&](int c) HWY_ATTR {
        const auto byte = hn::ShiftRightSame(pixels, (8 * c + samples.alpha_rotation) % 32);
        return hn::ConvertTo(floats, hn::And(byte, hn::Set(ints, 0xFF)));
      };
      const auto weight = hn::Max(channel(3), hn::Set(floats, kWeightOfTransparent));
      hn::StoreInterleaved4(hn::Mul(channel(0), weight), hn::Mul(channel(1), weight),
                            hn::Mul(channel(2), weight), weight, floats, to + i);
    }
  }
  return i;
}

int encode_vectors(const float* from, const Samples& samples, int count, uint8_t* to) {
  const Floats floats;
  const int lanes = static_cast<int>(hn::Lanes(floats));
  int i = 0;
  if (samples.kind == SampleKind::Bytes) {
    const hn::Rebind<uint8_t, Floats> bytes;
    for (; i + lanes <= count; i += lanes) {
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::LoadU(floats, from + i))), bytes, to + i);
    }
  } else if (samples.kind == SampleKind::Shorts) {
    const hn::Rebind<uint16_t, Floats> shorts;
    for (; i + lanes <= count; i += lanes) {
      const auto value =
          hn::ShiftLeftSame(hn::NearestInt(hn::LoadU(floats, from + i)), samples.shift);
      hn::StoreU(hn::DemoteTo(shorts, value), shorts, reinterpret_cast<uint16_t*>(to) + i);
    }
  } else {
    const Pixels pixels;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      hn::Vec<Floats> first;
      hn::Vec<Floats> second;
      hn::Vec<Floats> third;
      hn::Vec<Floats> weight;
      hn::LoadInterleaved4(floats, from + i, first, second, third, weight);
      const auto unweigh = hn::Div(hn::Set(floats, 1), weight);
      const auto channel = [&](int c, hn::Vec<Floats> value) HWY_ATTR {
        return hn::ShiftLeftSame(hn::BitCast(pixels, hn::NearestInt(value)),
                                 (8 * c + samples.alpha_rotation) % 32);
      };
      const auto low =
          hn::Or(channel(0, hn::Mul(first, unweigh)), channel(1, hn::Mul(second, unweigh)));
      const auto high = hn::Or(channel(2, hn::Mul(third, unweigh)), channel(3, weight));
      hn::StoreU(hn::Or(low, high), pixels, reinterpret_cast<uint32_t*>(to + i));
    }
  }
  return i;
}

// Four sums at a time hide the latency of the multiply-adds.
int mix_vectors(const float* const* rows, const float* weights, int taps, int count, float* sum) {
  const Floats floats;
  const ptrdiff_t lanes = static_cast<int>(hn::Lanes(floats));
  ptrdiff_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    auto a = hn::Zero(floats);
    auto b = a;
    auto c = a;
    auto d = a;
    for (int tap = 0; tap < taps; ++tap) {
      const auto weight = hn::Set(floats, weights[tap]);
      const float* row = rows[tap] + i;
      a = hn::MulAdd(weight, hn::LoadU(floats, row), a);
      b = hn::MulAdd(weight, hn::LoadU(floats, row + lanes), b);
      c = hn::MulAdd(weight, hn::LoadU(floats, row + 2 * lanes), c);
      d = hn::MulAdd(weight, hn::LoadU(floats, row + 3 * lanes), d);
    }
    hn::StoreU(a, floats, sum + i);
    hn::StoreU(b, floats, sum + i + lanes);
    hn::StoreU(c, floats, sum + i + 2 * lanes);
    hn::StoreU(d, floats, sum + i + 3 * lanes);
  }
  for (; i + lanes <= count; i += lanes) {
    auto a = hn::Zero(floats);
    for (int tap = 0; tap < taps; ++tap) {
      a = hn::MulAdd(hn::Set(floats, weights[tap]), hn::LoadU(floats, rows[tap] + i), a);
    }
    hn::StoreU(a, floats, sum + i);
  }
  return static_cast<int>(i);
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include <algorithm>
#include <cstring>

namespace cudafx {

HWY_EXPORT(decode_vectors);
HWY_EXPORT(encode_vectors);
HWY_EXPORT(mix_vectors);

void decode_row(const uint8_t* from, const Samples& samples, int count, float* to) {
  const size_t bytes = samples.bytes();
  with_kind(samples.kind, [&]<SampleKind kKind>() {
    for (int i = HWY_DYNAMIC_DISPATCH(decode_vectors)(from, samples, count, to); i < count;
         i += 4) {
      const int rest = lesser(4, count - i);
      std::array<uint32_t, 2> words{};
      std::memcpy(words.data(), from + i * bytes, rest * bytes);
      std::copy_n(decode<kKind>(words.data(), samples).begin(), rest, to + i);
    }
  });
}

void encode_row(const float* from, const Samples& samples, int count, uint8_t* to) {
  const size_t bytes = samples.bytes();
  with_kind(samples.kind, [&]<SampleKind kKind>() {
    for (int i = HWY_DYNAMIC_DISPATCH(encode_vectors)(from, samples, count, to); i < count;
         i += 4) {
      const int rest = lesser(4, count - i);
      Quad quad{};
      std::copy_n(from + i, rest, quad.begin());
      std::array<uint32_t, 2> words{};
      encode<kKind>(quad, samples, words.data());
      std::memcpy(to + i * bytes, words.data(), rest * bytes);
    }
  });
}

void mix_rows(std::span<const float* const> rows, const float* weights, int count, float* sum) {
  const int taps = static_cast<int>(rows.size());
  for (int i = HWY_DYNAMIC_DISPATCH(mix_vectors)(rows.data(), weights, taps, count, sum); i < count;
       ++i) {
    float total = 0;
    for (int tap = 0; tap < taps; ++tap) total += weights[tap] * rows[tap][i];
    sum[i] = total;
  }
}

void decode_with_borders(const Plane& plane, int y, const Samples& samples, int first, int count,
                         float* to) {
  const ptrdiff_t channels = plane.texel_bytes / samples.bytes();
  const int begin = greater(first, 0);
  const int end = lesser(first + count, plane.width);
  const auto texel = [&](int x) { return to + (x - first) * channels; };
  decode_row(plane.texel(begin, clamp(y, 0, plane.height - 1)), samples,
             static_cast<int>((end - begin) * channels), texel(begin));
  for (int x = first; x < begin; ++x) std::copy_n(texel(begin), channels, texel(x));
  for (int x = end; x < first + count; ++x) std::copy_n(texel(end - 1), channels, texel(x));
}

}  // namespace cudafx
#endif
