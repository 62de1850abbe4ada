// Weighted sums of rows, with which every blur on the CPU filters in both directions.

#include <bit>

#include "blur/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "blur/convolve_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::blur::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;

// Four independent sums hide the latency of the multiply-adds. Returns how many samples were done,
// which leaves less than a vector.
int convolve_vectors(const float* const* rows, const float* weights, int taps, int count,
                     float* sum) {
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

// The two rows at each distance are added first, which halves the multiplications.
template <class Value, class Weight>
void convolve_pairs(std::span<const Value* const> rows, const Weight* weights, int count,
                    Value* sum) {
  using Tag = hn::CappedTag<Value, kRowGranule / 8 / sizeof(Value)>;
  using Vector = hn::Vec<Tag>;
  const Tag tag;
  const ptrdiff_t lanes = static_cast<int>(hn::Lanes(tag));
  const int radius = static_cast<int>(rows.size() / 2);
  const Value* const* middle = rows.data() + radius;
  // `parity` is that of the vector's first sample. It matters only if a vector has a single lane.
  const auto weight_at = [&](int distance, [[maybe_unused]] int parity) HWY_ATTR {
    if constexpr (std::is_same_v<Value, float>) {
      return hn::Set(tag, weights[distance]);
    } else if constexpr (hn::MaxLanes(Tag()) == 1) {
      return hn::Set(tag, weights[distance][parity]);
    } else {
      const hn::Repartition<int32_t, Tag> pairs;
      return hn::BitCast(tag, hn::Set(pairs, std::bit_cast<int32_t>(weights[distance])));
    }
  };
  const auto times = [](Vector value, Vector weight) HWY_ATTR {
    if constexpr (std::is_same_v<Value, float>) {
      return hn::Mul(value, weight);
    } else {
      return hn::MulFixedPoint15(value, weight);
    }
  };
  // Rounding can leave black slightly below its code, and the sum of two such must not wrap round.
  const auto pair = [tag](const Value* before, const Value* after) HWY_ATTR {
    if constexpr (std::is_same_v<Value, float>) {
      return hn::Add(hn::LoadU(tag, before), hn::LoadU(tag, after));
    } else {
      return hn::SaturatedAdd(hn::LoadU(tag, before), hn::LoadU(tag, after));
    }
  };
  for (ptrdiff_t i = 0; i < count; i += 4 * lanes) {
    Vector a = times(hn::LoadU(tag, *middle + i), weight_at(0, 0));
    Vector b = times(hn::LoadU(tag, *middle + i + lanes), weight_at(0, 1));
    Vector c = times(hn::LoadU(tag, *middle + i + 2 * lanes), weight_at(0, 0));
    Vector d = times(hn::LoadU(tag, *middle + i + 3 * lanes), weight_at(0, 1));
    for (int distance = 1; distance <= radius; ++distance) {
      const Value* before = middle[-distance] + i;
      const Value* after = middle[distance] + i;
      a = hn::Add(a, times(pair(before, after), weight_at(distance, 0)));
      b = hn::Add(b, times(pair(before + lanes, after + lanes), weight_at(distance, 1)));
      c = hn::Add(c, times(pair(before + 2 * lanes, after + 2 * lanes), weight_at(distance, 0)));
      d = hn::Add(d, times(pair(before + 3 * lanes, after + 3 * lanes), weight_at(distance, 1)));
    }
    hn::StoreU(a, tag, sum + i);
    hn::StoreU(b, tag, sum + i + lanes);
    hn::StoreU(c, tag, sum + i + 2 * lanes);
    hn::StoreU(d, tag, sum + i + 3 * lanes);
  }
}

// Unaligned loads of wide vectors are slow, so this loop makes few of them. A vector holds kStride
// pixels, so what one sum needs for tap t + kStride is what the next sum needed for tap t. Taking
// the taps in that stride lets a sliding window of registers feed eight sums with one load a tap.
bool convolve_pixels([[maybe_unused]] const float* row,
                     [[maybe_unused]] std::span<const float> weights, [[maybe_unused]] int count,
                     [[maybe_unused]] float* sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const Floats floats;
  constexpr ptrdiff_t kLanes = hn::MaxLanes(Floats());
  constexpr int kStride = kLanes / 4;
  constexpr int kSums = 8;
  const int radius = static_cast<int>(weights.size()) - 1;
  for (ptrdiff_t i = 0; i < count; i += kSums * kLanes) {
    std::array<hn::Vec<Floats>, kSums> sums{};
    for (int phase = 0; phase < kStride; ++phase) {
      const float* from = row + i + ptrdiff_t{4} * phase;
      std::array<hn::Vec<Floats>, kSums> window{};
      for (int k = 1; k < kSums; ++k, from += kLanes) window[k] = hn::LoadU(floats, from);
      for (int tap = phase - radius; tap <= radius; tap += kStride, from += kLanes) {
        const auto weight = hn::Set(floats, weights[std::abs(tap)]);
        for (int k = 0; k < kSums; ++k) {
          window[k] = k + 1 < kSums ? window[k + 1] : hn::LoadU(floats, from);
          sums[k] = hn::MulAdd(window[k], weight, sums[k]);
        }
      }
    }
    for (int k = 0; k < kSums; ++k) hn::StoreU(sums[k], floats, sum + i + k * kLanes);
  }
  return true;
#else
  return false;
#endif
}

// HWY_EXPORT takes a plain name.
constexpr auto& convolve_float_pairs = convolve_pairs<float, float>;
constexpr auto& convolve_fixed_pairs = convolve_pairs<Fixed, FixedPair>;

}  // namespace cudafx::detail::blur::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::blur {

HWY_EXPORT(convolve_vectors);
HWY_EXPORT(convolve_pixels);
HWY_EXPORT(convolve_float_pairs);
HWY_EXPORT(convolve_fixed_pairs);

void convolve_rows(std::span<const float* const> rows, const float* weights, int count,
                   float* sum) {
  const int taps = static_cast<int>(rows.size());
  for (int i = HWY_DYNAMIC_DISPATCH(convolve_vectors)(rows.data(), weights, taps, count, sum);
       i < count; ++i) {
    float total = 0;
    for (int tap = 0; tap < taps; ++tap) total += weights[tap] * rows[tap][i];
    sum[i] = total;
  }
}

void convolve_symmetric(std::span<const float* const> rows, const float* weights, int count,
                        float* sum) {
  HWY_DYNAMIC_DISPATCH(convolve_float_pairs)(rows, weights, count, sum);
}

void convolve_symmetric(std::span<const Fixed* const> rows, const FixedPair* weights, int count,
                        Fixed* sum) {
  HWY_DYNAMIC_DISPATCH(convolve_fixed_pairs)(rows, weights, count, sum);
}

bool try_convolve_pixels(const float* row, std::span<const float> weights, int count, float* sum) {
  return HWY_DYNAMIC_DISPATCH(convolve_pixels)(row, weights, count, sum);
}

}  // namespace cudafx::detail::blur
#endif
