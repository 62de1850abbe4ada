#include "resample/area/ratio_cpu.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/area/ratio_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {

constexpr int kMostLanes = 16;

#if HWY_TARGET == HWY_SCALAR

bool shrink_vectors(const Shrinking& /*job*/, RatioRows& /*rows*/, int /*y*/) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::CappedTag<int32_t, kMostLanes>;
using Vector = hn::Vec<Ints>;

// A row's last vector may be cut short, and then goes through a copy.
template <class Sample>
HWY_INLINE Vector load(const uint8_t* row, int index, int count) {
  const hn::Rebind<Sample, Ints> narrow;
  const uint8_t* from = row + index * sizeof(Sample);
  if (HWY_LIKELY(index + static_cast<int>(hn::Lanes(narrow)) <= count))
    return hn::PromoteTo(Ints(), hn::LoadU(narrow, reinterpret_cast<const Sample*>(from)));
  std::array<Sample, kMostLanes> rest{};
  std::memcpy(rest.data(), from, (count - index) * sizeof(Sample));
  return hn::PromoteTo(Ints(), hn::LoadU(narrow, rest.data()));
}

template <class Sample>
HWY_INLINE void store(Vector samples, uint8_t* row, int index, int count) {
  const hn::Rebind<Sample, Ints> narrow;
  uint8_t* to = row + index * sizeof(Sample);
  if (HWY_LIKELY(index + static_cast<int>(hn::Lanes(narrow)) <= count))
    return hn::StoreU(hn::DemoteTo(narrow, samples), narrow, reinterpret_cast<Sample*>(to));
  std::array<Sample, kMostLanes> rest{};
  hn::StoreU(hn::DemoteTo(narrow, samples), narrow, rest.data());
  std::memcpy(to, rest.data(), (count - index) * sizeof(Sample));
}

// Each pixel's alpha, in all four of its lanes.
HWY_INLINE Vector spread_alpha(Vector pixels, int alpha) {
  return alpha == 0 ? hn::Broadcast<0>(pixels) : hn::Broadcast<3>(pixels);
}

HWY_INLINE auto lanes_of_channel(int channel) {
  return hn::Eq(hn::And(hn::Iota(Ints(), 0), hn::Set(Ints(), 3)), hn::Set(Ints(), channel));
}

template <class Sample, bool kWeighted>
void sum_columns(const Cpu& cpu, const Shrinking job, const Footprint down, int32_t* columns) {
  const Ints ints;
  const int count = job.in.row_bytes() / sizeof(Sample);
  for (int y = down.first; y <= down.last; ++y) {
    cpu.throw_if_cancelled();
    const Vector weight = hn::Set(ints, static_cast<int32_t>(down.weight(y)));
    for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(ints))) {
      Vector samples = load<Sample>(job.in.row(y), i, count);
      if constexpr (sizeof(Sample) == 2) samples = hn::ShiftRightSame(samples, job.sample_shift);
      if constexpr (kWeighted)
        samples = hn::Mul(samples, spread_alpha(samples, job.weighting_alpha));
      const Vector above = y > down.first ? hn::LoadU(ints, columns + i) : hn::Zero(ints);
      hn::StoreU(hn::Add(above, hn::Mul(samples, weight)), ints, columns + i);
    }
  }
}

HWY_INLINE bool is_opaque(const Shrinking& job, const int32_t* columns, int height) {
  int32_t lacking = 0;
  for (ptrdiff_t x = 0; x < job.in.width; ++x)
    lacking |= columns[4 * x + job.weighting_alpha] ^ (255 * height);
  return lacking == 0;
}

// columns[sources[lane]] in each lane. Gathering is slow, so pixels of four samples are loaded
// whole.
template <bool kQuads, class Tag>
HWY_INLINE hn::Vec<Tag> look_up(Tag tag, const int32_t* columns, const int32_t* sources) {
  if constexpr (!kQuads || HWY_HAVE_SCALABLE) {
    return hn::GatherIndex(tag, columns, hn::LoadU(tag, sources));
  } else if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, columns + *sources);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, look_up<kQuads>(half, columns, sources + hn::Lanes(half)),
                       look_up<kQuads>(half, columns, sources));
  }
}

template <bool kQuads>
HWY_INLINE Vector sum_across(const RatioRows& rows, const int32_t* columns, int index) {
  const Ints ints;
  Vector total = hn::Zero(ints);
  for (ptrdiff_t tap = 0, at = index; tap < rows.taps; ++tap, at += rows.samples) {
    const Vector samples = look_up<kQuads>(ints, columns, &rows.sources[at]);
    total = hn::Add(total, hn::Mul(samples, hn::LoadU(ints, &rows.weights[at])));
  }
  return total;
}

// To the nearest whole number, ties up: a floating-point guess that the remainder then corrects.
HWY_INLINE Vector divide(Vector sum, Vector divisor) {
  const hn::RebindToFloat<Ints> floats;
  const Vector guess =
      hn::ConvertTo(Ints(), hn::Div(hn::ConvertTo(floats, sum), hn::ConvertTo(floats, divisor)));
  const Vector rest = hn::Sub(sum, hn::Mul(guess, divisor));
  return hn::Add(guess,
                 hn::IfThenZeroElse(hn::Lt(hn::Add(rest, rest), divisor), hn::Set(Ints(), 1)));
}

template <class Sample, bool kQuads>
bool shrink_row(const Shrinking job, RatioRows& rows, int y) {
  const Ints ints;
  const Footprint down = job.y.footprint(y);
  const int height = static_cast<int>(down.total());
  sum_columns<Sample, false>(rows.cpu, job, down, rows.plain_columns.data());
  const bool weighted =
      job.weighting_alpha != kNoChannel && !is_opaque(job, rows.plain_columns.data(), height);
  if (weighted) {
    if (!sums_fit_32_bits(job)) return false;
    sum_columns<uint8_t, true>(rows.cpu, job, down, rows.weighted_columns.data());
  }

  const int count = job.out.row_bytes() / sizeof(Sample);
  for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(ints))) {
    const Vector area = hn::Mul(hn::LoadU(ints, &rows.width[i]), hn::Set(ints, height));
    Vector sum = sum_across<kQuads>(rows, rows.plain_columns.data(), i);
    Vector divisor = area;
    if (weighted) {
      const Vector alpha = spread_alpha(sum, job.weighting_alpha);
      const auto plain =
          hn::Or(lanes_of_channel(job.weighting_alpha), hn::Eq(alpha, hn::Zero(ints)));
      sum = hn::IfThenElse(plain, sum, sum_across<kQuads>(rows, rows.weighted_columns.data(), i));
      divisor = hn::IfThenElse(plain, area, alpha);
    } else if (job.masking_alpha != kNoChannel) {
      const auto partial = hn::Lt(sum, hn::Mul(area, hn::Set(ints, 255)));
      sum = hn::IfThenZeroElse(hn::And(lanes_of_channel(job.masking_alpha), partial), sum);
    }
    Vector means = divide(sum, divisor);
    if constexpr (sizeof(Sample) == 2) means = hn::ShiftLeftSame(means, job.sample_shift);
    store<Sample>(means, job.out.row(y), i, count);
  }
  return true;
}

bool shrink_vectors(const Shrinking& job, RatioRows& rows, int y) {
  if (job.sample_bytes == 2) return shrink_row<uint16_t, false>(job, rows, y);
  const bool quads = job.in.texel_bytes == 4 && job.first_luma == kNoChannel;
  return quads ? shrink_row<uint8_t, true>(job, rows, y) : shrink_row<uint8_t, false>(job, rows, y);
}

#endif

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {
namespace {

// Source i of a sample is the row's sample i * step + channel.
struct Sources {
  Footprint across;
  int step;
  int channel;
};

Sources sources_of(const Shrinking& job, int sample) {
  if (job.first_luma == sample % 2)
    return {job.luma_x.footprint(lesser(sample / 2, job.luma_x.outputs() - 1)), 2, job.first_luma};
  const int channels = job.in.texel_bytes / job.sample_bytes;
  return {job.x.footprint(sample / channels), channels, sample % channels};
}

}  // namespace

HWY_EXPORT(shrink_vectors);

RatioRows::RatioRows(const Cpu& cpu, const Shrinking& job) : cpu(cpu) {
  using HWY_NAMESPACE::kMostLanes;
  const int count = job.out.row_bytes() / job.sample_bytes;
  samples = round_up(count, kMostLanes);
  width.resize(samples, 1);
  for (int i = 0; i < count; ++i) {
    const auto [across, step, channel] = sources_of(job, i);
    width[i] = static_cast<int32_t>(across.total());
    taps = greater(taps, across.last - across.first + 1);
    sources.resize(static_cast<size_t>(taps) * samples);
    weights.resize(sources.size());
    for (int x = across.first, at = i; x <= across.last; ++x, at += samples) {
      sources[at] = x * step + channel;
      weights[at] = static_cast<int32_t>(across.weight(x));
    }
  }
  plain_columns.resize(round_up(job.in.row_bytes() / job.sample_bytes, kMostLanes));
  if (job.weighting_alpha != kNoChannel) weighted_columns.resize(plain_columns.size());
}

bool RatioRows::try_row(const Shrinking& job, int y) {
  if (job.masking_alpha != kNoChannel && job.in.texel_bytes != 4) return false;
  Shrinking opaque = job;
  opaque.weighting_alpha = kNoChannel;
  return sums_fit_32_bits(opaque) && HWY_DYNAMIC_DISPATCH(shrink_vectors)(job, *this, y);
}

}  // namespace cudafx
#endif
