// The CPU's vector loop from 8-bit RGB to 4:2:0. It splits pixels into pairs of 16-bit channels,
// which it both sums for chroma and feeds to a widening multiply-add of pairs (pmaddwd on x86).

#include "colour/conversion.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "colour/vectors_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::colour::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

int convert_vectors(const ConvertParams& /*params*/, const RowPair& /*rows*/, int first) {
  return first;
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::ScalableTag<int32_t>;
using Shorts = hn::Repartition<int16_t, Ints>;
using Vector = hn::Vec<Ints>;
using Pairs = hn::Vec<Shorts>;

// Returns channels 0 and 2 of each pixel. odd_channels() returns 1 and 3.
HWY_INLINE Pairs even_channels(Vector pixels) {
  return hn::And(hn::BitCast(Shorts(), pixels), hn::Set(Shorts(), 0xFF));
}

HWY_INLINE Pairs odd_channels(Vector pixels) {
  return hn::BitCast(Shorts(),
                     hn::ShiftRight<8>(hn::BitCast(hn::RebindToUnsigned<Shorts>(), pixels)));
}

// Computes FixedPointMatrix::code(), but without the clamp.
HWY_INLINE Vector codes(const FixedPointMatrix& matrix, int row, Pairs even, Pairs odd,
                        int log2_count) {
  const auto& [weights, offset] = matrix.rows[row];
  const auto pair = [](int16_t low, int16_t high) HWY_ATTR {
    return hn::BitCast(Shorts(), hn::Set(Ints(), high * 0x10000 + static_cast<uint16_t>(low)));
  };
  // Which lanes these two hold depends on the target, so the offset is added only after they are
  // combined.
  Vector sum = hn::Zero(Ints());
  Vector rest = hn::Zero(Ints());
  sum = hn::ReorderWidenMulAccumulate(Ints(), even, pair(weights[0], weights[2]), sum, rest);
  sum = hn::ReorderWidenMulAccumulate(Ints(), odd, pair(weights[1], weights[3]), sum, rest);
  sum = hn::Add(hn::RearrangeToOddPlusEven(sum, rest), hn::Set(Ints(), offset * (1 << log2_count)));
  return hn::ShiftRightSame(sum, matrix.shift + log2_count);
}

// Stores the codes of `first` and `second` alternately. Narrowing to bytes saturates, which does
// the clamp.
template <YuvLayout kYuv>
HWY_INLINE void store_interleaved(Vector first, Vector second, uint8_t* row, ptrdiff_t index) {
  const Shorts shorts;
  const Pairs both =
      hn::OddEven(hn::BitCast(shorts, hn::ShiftLeft<16>(second)), hn::BitCast(shorts, first));
  if constexpr (kYuv == YuvLayout::P010) {
    const Pairs clamped = hn::Clamp(both, hn::Zero(shorts), hn::Set(shorts, 1023));
    hn::StoreU(hn::ShiftLeft<6>(clamped), shorts, reinterpret_cast<int16_t*>(row) + index);
  } else {
    const hn::Rebind<uint8_t, Shorts> bytes;
    hn::StoreU(hn::DemoteTo(bytes, both), bytes, row + index);
  }
}

template <YuvLayout kYuv, Site kSiting>
int convert_columns(const FixedPointMatrix matrix, const RowPair rows, int first, int width) {
  const Ints ints;
  const int lanes = static_cast<int>(hn::Lanes(ints));
  const int last = (width & ~1) - 2 * lanes;
  if (last < first) return first;
  for (int next = first; next < last + 2 * lanes; next += 2 * lanes) {
    const int x = min(next, last);  // the last vector overlaps the one before it
    Pairs even = hn::Zero(Shorts());
    Pairs odd = hn::Zero(Shorts());
    const auto add = [&](Vector pixels) HWY_ATTR {
      even = hn::Add(even, even_channels(pixels));
      odd = hn::Add(odd, odd_channels(pixels));
    };
    const auto luma = [&](Vector pixels) HWY_ATTR {
      return codes(matrix, 0, even_channels(pixels), odd_channels(pixels), 0);
    };
    for (int r = 0; r < 2; ++r) {
      const auto load = [&](int column) HWY_ATTR {
        return hn::LoadU(ints, reinterpret_cast<const int32_t*>(rows.rgb[r]) + column);
      };
      __builtin_prefetch(rows.next_rgb[r] + 4 * ptrdiff_t{x});
      const Vector left = hn::ConcatEven(ints, load(x + lanes), load(x));
      const Vector right = hn::ConcatOdd(ints, load(x + lanes), load(x));
      add(left);
      add(right);
      if constexpr (kSiting == Site::Cosited) {
        add(left);
        add(hn::ConcatEven(ints, load(x + lanes - 1), load(x - 1)));
      }
      store_interleaved<kYuv>(luma(left), luma(right), rows.luma[r], x);
    }

    constexpr int kLog2Count = kSiting == Site::Cosited ? 3 : 2;
    const Vector u = codes(matrix, 1, even, odd, kLog2Count);
    const Vector v = codes(matrix, 2, even, odd, kLog2Count);
    if constexpr (kYuv == YuvLayout::I420) {
      const hn::Rebind<uint8_t, Ints> bytes;
      hn::StoreU(hn::DemoteTo(bytes, u), bytes, rows.chroma[0] + x / 2);
      hn::StoreU(hn::DemoteTo(bytes, v), bytes, rows.chroma[1] + x / 2);
    } else {
      store_interleaved<kYuv>(u, v, rows.chroma[0], x);
    }
  }
  return last + 2 * lanes;
}

template <YuvLayout kYuv>
int convert_to(const ConvertParams& params, const RowPair& rows, int first) {
  return params.siting == Site::Cosited
             ? convert_columns<kYuv, Site::Cosited>(params.matrix, rows, first, params.rgb.width)
             : convert_columns<kYuv, Site::Centre>(params.matrix, rows, first, params.rgb.width);
}

int convert_vectors(const ConvertParams& params, const RowPair& rows, int first) {
  if (params.yuv_layout == YuvLayout::Nv12) return convert_to<YuvLayout::Nv12>(params, rows, first);
  if (params.yuv_layout == YuvLayout::I420) return convert_to<YuvLayout::I420>(params, rows, first);
  return convert_to<YuvLayout::P010>(params, rows, first);
}

#endif

}  // namespace cudafx::detail::colour::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::colour {

HWY_EXPORT(convert_vectors);

int convert_in_vectors(const ConvertParams& params, const RowPair& rows, int first) {
  return HWY_DYNAMIC_DISPATCH(convert_vectors)(params, rows, first);
}

}  // namespace cudafx::detail::colour
#endif
