// Rows of samples of any format, to and from floats on the CPU. Highway includes this once for each
// instruction set, which is what the guard below is for.

#if defined(CUDAFX_PICTURE_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDAFX_PICTURE_ROWS_INL_H
#undef CUDAFX_PICTURE_ROWS_INL_H
#else
#define CUDAFX_PICTURE_ROWS_INL_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstring>

#include "picture/target.h"

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int kMostLanes = 16;
inline constexpr int kLongestRow = 240;  // that is stored at once
using RowFloats = hn::CappedTag<float, kMostLanes>;
using RowInts = hn::RebindToSigned<RowFloats>;
using RowBytes = hn::Rebind<uint8_t, RowFloats>;
using RowShorts = hn::Rebind<uint16_t, RowFloats>;

HWY_INLINE int row_lanes() {
  return static_cast<int>(hn::Lanes(RowFloats()));
}

template <int kTexelBytes>
HWY_INLINE hn::Vec<RowFloats> load_samples(const uint8_t* from, int first_bit, int peak) {
  const RowInts ints;
  hn::Vec<RowInts> samples;
  if constexpr (kTexelBytes == 1) {
    samples = hn::PromoteTo(ints, hn::LoadU(RowBytes(), from));
  } else if constexpr (kTexelBytes == 3) {
    hn::Vec<RowBytes> first;
    hn::Vec<RowBytes> second;
    hn::Vec<RowBytes> third;
    hn::LoadInterleaved3(RowBytes(), from, first, second, third);
    samples = hn::PromoteTo(ints, first_bit == 0 ? first : first_bit == 8 ? second : third);
  } else {
    if constexpr (kTexelBytes == 2) {
      samples =
          hn::PromoteTo(ints, hn::LoadU(RowShorts(), reinterpret_cast<const uint16_t*>(from)));
    } else {
      samples = hn::LoadU(ints, reinterpret_cast<const int32_t*>(from));
    }
    samples = hn::And(hn::ShiftRightSame(samples, first_bit), hn::Set(ints, peak));
  }
  return hn::ConvertTo(RowFloats(), samples);
}

// The samples in `extent` from `x`, `y` on, into rows `pitch` apart, filled up to whole vectors.
// Columns beyond `last` repeat it.
template <int kTexelBytes>
void load_rows(const Channel channel, int x, int y, int last, Size extent, float* to,
               ptrdiff_t pitch) {
  const int lanes = row_lanes();
  const int count = round_up(extent.width, lanes);
  const int in_vectors = clamp(last + 1 - x, 0, count) / lanes * lanes;
  const auto peak = static_cast<int>(channel.peak());
  for (int row = y; row < y + extent.height; ++row, to += pitch) {
    const uint8_t* from = channel.plane.texel(x, row);
    // Rows are too short, and too far apart, for the processor to see what comes next.
    for (int i = 0; i < count * kTexelBytes; i += 64)
      __builtin_prefetch(from + 2 * count * kTexelBytes + i);
#pragma GCC unroll 4
    for (int i = 0; i < in_vectors; i += lanes)
      hn::StoreU(load_samples<kTexelBytes>(from + i * kTexelBytes, channel.first_bit, peak),
                 RowFloats(), to + i);
    for (int i = in_vectors; i < count; ++i)
      to[i] = static_cast<float>(channel.at(lesser(x + i, last), row));
  }
}

inline void load_rows(const Channel& channel, int x, int y, int last, Size extent, float* to,
                      ptrdiff_t pitch) {
  constexpr std::array kLoaders{load_rows<1>, load_rows<2>, load_rows<3>, load_rows<4>};
  kLoaders[channel.plane.texel_bytes - 1](channel, x, y, last, extent, to, pitch);
}

template <int kTexelBytes>
HWY_INLINE void store_texels(hn::Vec<RowInts> texels, uint8_t* to) {
  const RowInts ints;
  const auto byte = [&](int index) HWY_ATTR {
    return hn::DemoteTo(RowBytes(),
                        hn::And(hn::ShiftRightSame(texels, 8 * index), hn::Set(ints, 0xFF)));
  };
  if constexpr (kTexelBytes == 1) hn::StoreU(byte(0), RowBytes(), to);
  if constexpr (kTexelBytes == 2) {
    hn::StoreU(hn::DemoteTo(RowShorts(), hn::And(texels, hn::Set(ints, 0xFFFF))), RowShorts(),
               reinterpret_cast<uint16_t*>(to));
  }
  if constexpr (kTexelBytes == 3) hn::StoreInterleaved3(byte(0), byte(1), byte(2), RowBytes(), to);
  if constexpr (kTexelBytes == 4) hn::StoreU(texels, ints, reinterpret_cast<int32_t*>(to));
}

using SlotRows = std::array<const float*, kSlots>;

// One slot's part in a row of texels.
struct Term {
  const float* values = nullptr;
  float gain = 0;
  float offset = 0;
  float peak = 0;
  int shift = 0;
};

// `dither` has a value for each column of a vector, from any of four starts.
template <int kTexelBytes, int kTerms>
void store_terms(const std::array<Term, kSlots> terms, uint32_t start, const float* dither,
                 int count, uint8_t* row) {
  const RowFloats floats;
  const RowInts ints;
  const int lanes = row_lanes();
  const auto texels_at = [&](int i) HWY_ATTR {
    auto texels = hn::Set(ints, static_cast<int32_t>(start));
    for (int t = 0; t < kTerms; ++t) {
      const auto& [values, gain, offset, peak, shift] = terms[t];
      const auto offsets =
          hn::Add(hn::Set(floats, offset), hn::LoadU(floats, dither + (lanes < 4 ? i % 4 : 0)));
      const auto code = hn::MulAdd(hn::LoadU(floats, values + i), hn::Set(floats, gain), offsets);
      const auto rounded = hn::Add(hn::Clamp(code, hn::Zero(floats), hn::Set(floats, peak)),
                                   hn::Set(floats, kRounder));
      texels = hn::Add(texels, hn::ShiftLeftSame(hn::BitCast(ints, rounded), shift));
    }
    return texels;
  };
  int i = 0;
  for (; i + lanes <= count; i += lanes)
    store_texels<kTexelBytes>(texels_at(i), row + i * kTexelBytes);
  if (i >= count) return;
  std::array<uint8_t, 4 * kMostLanes> rest{};
  store_texels<kTexelBytes>(texels_at(i), rest.data());
  std::memcpy(row + i * kTexelBytes, rest.data(), static_cast<size_t>(count - i) * kTexelBytes);
}

// `count` texels from `x`, `y` on.
inline void store_row(const Target& target, const TargetPlane& to, const SlotRows& rows, int x,
                      int y, int count) {
  std::array<Term, kSlots> terms;
  int used = 0;
  uint32_t start = to.filler;
  for (int slot = 0; slot < kSlots; ++slot) {
    if (to.factors[slot] == 0) continue;
    const auto [scale, offset, peak] = target.codings[slot];
    terms[used++] = {rows[slot], scale * peak, offset * peak, peak,
                     std::countr_zero(to.factors[slot])};
  }
  // A plane that is all filler takes a term of no weight.
  static constexpr std::array<float, kLongestRow> kZeros{};
  if (used == 0) {
    terms[used++].values = kZeros.data();
    start -= std::bit_cast<uint32_t>(kRounder);
  }
  std::array<float, kMostLanes + 4> dither{};
  for (int i = 0; target.dithers && i < kMostLanes + 4; ++i)
    dither[i] = dither_of(dither_rank(x + i, y));

  uint8_t* row = to.plane.texel(x, y);
  const int bytes = to.plane.texel_bytes;
  if (y + 1 < to.plane.height) {
    for (int i = 0; i < count * bytes; i += 64) __builtin_prefetch(row + to.plane.stride + i, 1);
  }
  const auto store = bytes == 1   ? store_terms<1, 1>
                     : bytes == 2 ? (used == 1 ? store_terms<2, 1> : store_terms<2, 2>)
                     : bytes == 3 ? store_terms<3, 3>
                                  : std::array{store_terms<4, 1>, store_terms<4, 2>,
                                               store_terms<4, 3>, store_terms<4, 4>}[used - 1];
  store(terms, start, dither.data(), count, row);
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
