// The vector loop of the CPU conversion. Pixels are split into pairs of 16-bit channels, which are
// both summed for chroma and fed to a multiply-add of pairs.

#include "convert/conversion.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/vectors_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

int convert_vectors(const Conversion& /*job*/, const RowPair& /*rows*/, int first) {
  return first;
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::ScalableTag<int32_t>;
using Shorts = hn::Repartition<int16_t, Ints>;
using Vector = hn::Vec<Ints>;

// Channels 0 and 2, and channels 1 and 3.
HWY_INLINE Vector even_channels(Vector pixels) {
  return hn::And(pixels, hn::Set(Ints(), 0x00FF00FF));
}

HWY_INLINE Vector odd_channels(Vector pixels) {
  return even_channels(hn::ShiftRight<8>(pixels));
}

// As Matrix::code().
HWY_INLINE Vector codes(const Matrix& matrix, int row, Vector even, Vector odd, int log_count) {
  const auto& [weights, offset] = matrix.rows[row];
  const auto pair = [](int16_t low, int16_t high) {
    return hn::BitCast(Shorts(), hn::Set(Ints(), high * 0x10000 + static_cast<uint16_t>(low)));
  };
  Vector sum = hn::Zero(Ints());
  Vector rest = hn::Zero(Ints());
  sum = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), even),
                                      pair(weights[0], weights[2]), sum, rest);
  sum = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), odd),
                                      pair(weights[1], weights[3]), sum, rest);
  sum = hn::Add(hn::RearrangeToOddPlusEven(sum, rest), hn::Set(Ints(), offset * (1 << log_count)));
  return hn::ShiftRightSame(sum, matrix.shift + log_count);
}

HWY_INLINE Vector clamped(Vector codes, int peak) {
  return hn::Clamp(codes, hn::Zero(Ints()), hn::Set(Ints(), peak));
}

// Narrowing saturates, which is all the clamping that bytes need.
template <class Sample>
HWY_INLINE void store(Vector samples, uint8_t* row, ptrdiff_t index) {
  const hn::Rebind<Sample, Ints> narrow;
  hn::StoreU(hn::DemoteTo(narrow, samples), narrow, reinterpret_cast<Sample*>(row) + index);
}

template <YuvLayout kYuv, Siting kSiting>
int convert_columns(const Matrix matrix, const RowPair rows, int first, int width) {
  const Ints ints;
  const int lanes = static_cast<int>(hn::Lanes(ints));
  const int last = (width & ~1) - 2 * lanes;
  if (last < first) return first;
  for (int next = first; next < last + 2 * lanes; next += 2 * lanes) {
    const int x = lesser(next, last);  // the last vector overlaps the one before
    Vector even = hn::Zero(ints);
    Vector odd = hn::Zero(ints);
    const auto add = [&](Vector pixels, int log_weight) HWY_ATTR {
      even = hn::Add(even, hn::ShiftLeftSame(even_channels(pixels), log_weight));
      odd = hn::Add(odd, hn::ShiftLeftSame(odd_channels(pixels), log_weight));
    };
    for (int r = 0; r < 2; ++r) {
      const auto load = [&](int column) HWY_ATTR {
        return hn::LoadU(ints, reinterpret_cast<const int32_t*>(rows.rgb[r]) + column);
      };
      const auto store_luma = [&](Vector pixels, int column) HWY_ATTR {
        const Vector luma = codes(matrix, 0, even_channels(pixels), odd_channels(pixels), 0);
        if constexpr (kYuv == YuvLayout::P010) {
          store<uint16_t>(hn::ShiftLeft<6>(clamped(luma, matrix.peak)), rows.luma[r], column);
        } else {
          store<uint8_t>(luma, rows.luma[r], column);
        }
      };
      const Vector left = load(x);
      const Vector right = load(x + lanes);
      store_luma(left, x);
      store_luma(right, x + lanes);
      add(hn::ConcatEven(ints, right, left), 1);
      add(hn::ConcatOdd(ints, right, left), kSiting == Siting::Left ? 0 : 1);
      if constexpr (kSiting == Siting::Left)
        add(hn::ConcatEven(ints, load(x + lanes - 1), load(x - 1)), 0);
    }

    const Vector u = clamped(codes(matrix, 1, even, odd, 3), matrix.peak);
    const Vector v = clamped(codes(matrix, 2, even, odd, 3), matrix.peak);
    if constexpr (kYuv == YuvLayout::I420) {
      store<uint8_t>(u, rows.chroma[0], x / 2);
      store<uint8_t>(v, rows.chroma[1], x / 2);
    } else if constexpr (kYuv == YuvLayout::Nv12) {
      store<uint16_t>(hn::Or(u, hn::ShiftLeft<8>(v)), rows.chroma[0], x / 2);
    } else {
      hn::StoreU(hn::Or(hn::ShiftLeft<6>(u), hn::ShiftLeft<22>(v)), ints,
                 reinterpret_cast<int32_t*>(rows.chroma[0]) + x / 2);
    }
  }
  return last + 2 * lanes;
}

template <YuvLayout kYuv>
int convert_to(const Conversion& job, const RowPair& rows, int first) {
  return job.siting == Siting::Left
             ? convert_columns<kYuv, Siting::Left>(job.matrix, rows, first, job.rgb.width)
             : convert_columns<kYuv, Siting::Centre>(job.matrix, rows, first, job.rgb.width);
}

int convert_vectors(const Conversion& job, const RowPair& rows, int first) {
  if (job.yuv_layout == YuvLayout::Nv12) return convert_to<YuvLayout::Nv12>(job, rows, first);
  if (job.yuv_layout == YuvLayout::I420) return convert_to<YuvLayout::I420>(job, rows, first);
  return convert_to<YuvLayout::P010>(job, rows, first);
}

#endif

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

HWY_EXPORT(convert_vectors);

int convert_in_vectors(const Conversion& job, const RowPair& rows, int first) {
  return HWY_DYNAMIC_DISPATCH(convert_vectors)(job, rows, first);
}

}  // namespace cudafx
#endif
