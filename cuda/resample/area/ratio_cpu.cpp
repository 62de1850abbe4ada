#include "resample/area/ratio_cpu.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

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
using Floats = hn::RebindToFloat<Ints>;
using Vector = hn::Vec<Ints>;

// Calls `work(index, count)` for each vector of a row. All but the last have a constant count.
template <class Work>
HWY_INLINE void for_each_vector(ptrdiff_t samples, const Work& work) {
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(Ints()));
  ptrdiff_t i = 0;
  for (; i + lanes <= samples; i += lanes) work(i, lanes);
  if (i < samples) work(i, samples - i);
}

// Lanes beyond the count have all bits set, and so are opaque.
template <class Sample>
HWY_INLINE Vector load(const Sample* from, ptrdiff_t count) {
  const hn::Rebind<Sample, Ints> narrow;
  if (std::cmp_equal(count, hn::Lanes(narrow)))
    return hn::PromoteTo(Ints(), hn::LoadU(narrow, from));
  std::array<Sample, kMostLanes> rest{};
  rest.fill(std::numeric_limits<Sample>::max());
  std::memcpy(rest.data(), from, count * sizeof(Sample));
  return hn::PromoteTo(Ints(), hn::LoadU(narrow, rest.data()));
}

// Only the lanes' low bits count.
template <class Sample>
HWY_INLINE void store(Vector lanes, Sample* to, ptrdiff_t count) {
  const hn::Rebind<Sample, Ints> narrow;
  const auto samples = hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<Ints>(), lanes));
  if (std::cmp_equal(count, hn::Lanes(narrow))) return hn::StoreU(samples, narrow, to);
  std::array<Sample, kMostLanes> rest{};
  hn::StoreU(samples, narrow, rest.data());
  std::memcpy(to, rest.data(), count * sizeof(Sample));
}

// Each pixel's alpha, in all four of its lanes.
HWY_INLINE Vector spread_alpha(Vector pixels, int alpha) {
  return alpha == 0 ? hn::Broadcast<0>(pixels) : hn::Broadcast<3>(pixels);
}

HWY_INLINE auto lanes_of_channel(int channel) {
  return hn::Eq(hn::And(hn::Iota(Ints(), 0), hn::Set(Ints(), 3)), hn::Set(Ints(), channel));
}

// Two rows at a time. Returns the bits that all samples of a lane have.
template <class Sample, bool kWeighted>
Vector sum_columns(const Cpu& cpu, const Shrinking job, const Footprint down, int32_t* columns) {
  const Ints ints;
  Vector common = hn::Set(ints, -1);
  for (int y = down.first; y <= down.last; y += 2) {
    cpu.throw_if_cancelled();
    const auto* upper = reinterpret_cast<const Sample*>(job.in.row(y));
    const auto* lower = reinterpret_cast<const Sample*>(job.in.row(min(y + 1, down.last)));
    const Vector upper_weight = hn::Set(ints, static_cast<int32_t>(down.weight(y)));
    const Vector lower_weight =
        hn::Set(ints, y < down.last ? static_cast<int32_t>(down.weight(y + 1)) : 0);
    const auto add = [&](ptrdiff_t i, ptrdiff_t count) HWY_ATTR {
      const auto term = [&](const Sample* row, Vector weight) HWY_ATTR {
        Vector samples = load(row + i, count);
        common = hn::And(common, samples);
        if constexpr (sizeof(Sample) == 2) samples = hn::ShiftRightSame(samples, job.sample_shift);
        if constexpr (kWeighted)
          samples = hn::Mul(samples, spread_alpha(samples, job.weighting_alpha));
        return hn::Mul(samples, weight);
      };
      Vector sum = hn::Add(term(upper, upper_weight), term(lower, lower_weight));
      if (y > down.first) sum = hn::Add(sum, hn::LoadU(ints, columns + i));
      hn::StoreU(sum, ints, columns + i);
    };
    for_each_vector(job.in.row_bytes() / sizeof(Sample), add);
  }
  return common;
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

// Each sample's footprint across, with nothing left to be read through `rows` in a loop of stores.
// The count of taps is a constant unless it is 0.
template <bool kQuads, int kTaps = 0>
class Footprints {
 public:
  explicit Footprints(const RatioRows& rows)
      : taps_(rows.taps),
        pitch_(rows.samples),
        sources_(rows.sources.data()),
        weights_(rows.weights.data()) {}

  HWY_INLINE Vector sum(const int32_t* columns, ptrdiff_t i) const {
    const Ints ints;
    Vector total = hn::Zero(ints);
    for (ptrdiff_t tap = 0; tap < (kTaps > 0 ? kTaps : taps_); ++tap) {
      const Vector samples = kQuads ? look_up<true>(ints, columns + 4 * tap, sources_ + i)
                                    : look_up<false>(ints, columns, sources_ + tap * pitch_ + i);
      total = hn::Add(total, hn::Mul(samples, hn::LoadU(ints, weights_ + tap * pitch_ + i)));
    }
    return total;
  }

 private:
  ptrdiff_t taps_;
  ptrdiff_t pitch_;
  const int32_t* sources_;
  const int32_t* weights_;
};

// The whole number nearest to the product, in the low bits.
HWY_INLINE Vector rounded_product(Vector sum, hn::Vec<Floats> factor) {
  return hn::BitCast(Ints(),
                     hn::MulAdd(hn::ConvertTo(Floats(), sum), factor, hn::Set(Floats(), 0x1p23F)));
}

// To the nearest whole number, ties up, as Divisor does.
HWY_INLINE Vector divide(Vector sum, Vector divisor) {
  const Ints ints;
  const auto reciprocal =
      hn::Div(hn::Set(Floats(), 1 - 0x1p-20F), hn::ConvertTo(Floats(), divisor));
  const Vector guess = hn::And(rounded_product(sum, reciprocal), hn::Set(ints, 0x1FFFF));
  const Vector rest = hn::Sub(sum, hn::Mul(guess, divisor));
  return hn::Add(guess, hn::IfThenZeroElse(hn::Lt(hn::Add(rest, rest), divisor), hn::Set(ints, 1)));
}

// Means of bytes over so small an area lie far enough from a tie, if they aren't on it, that a
// reciprocal which is a shade too large rounds them all correctly.
constexpr int kSmallArea = 2048;

template <bool kQuads, int kTaps>
void average_small_areas(const RatioRows& rows, int width, int height, uint8_t* out, int count) {
  const Footprints<kQuads, kTaps> footprints(rows);
  const auto by_area = hn::Set(Floats(), (1 + 0x1p-21F) / static_cast<float>(width * height));
  for_each_vector(count,
                  [&, columns = rows.plain_columns.data()](ptrdiff_t i, ptrdiff_t lanes) HWY_ATTR {
                    store(rounded_product(footprints.sum(columns, i), by_area), out + i, lanes);
                  });
}

template <class Sample, bool kQuads, bool kWeighted>
void average(const Shrinking job, const RatioRows& rows, int height, Sample* out) {
  const Ints ints;
  const Footprints<kQuads> footprints(rows);
  const int32_t* widths = rows.width.data();
  const int32_t* plain_columns = rows.plain_columns.data();
  const int32_t* weighted_columns = rows.weighted_columns.data();
  for_each_vector(job.out.row_bytes() / sizeof(Sample), [&](ptrdiff_t i, ptrdiff_t count) HWY_ATTR {
    Vector sum = footprints.sum(plain_columns, i);
    Vector divisor = hn::Mul(hn::LoadU(ints, widths + i), hn::Set(ints, height));
    if constexpr (kWeighted) {
      const Vector alpha = spread_alpha(sum, job.weighting_alpha);
      const auto plain =
          hn::Or(lanes_of_channel(job.weighting_alpha), hn::Eq(alpha, hn::Zero(ints)));
      sum = hn::IfThenElse(plain, sum, footprints.sum(weighted_columns, i));
      divisor = hn::IfThenElse(plain, divisor, alpha);
    } else if (job.masking_alpha != kNoChannel) {
      const auto partial = hn::Lt(sum, hn::Mul(divisor, hn::Set(ints, 255)));
      sum = hn::IfThenZeroElse(hn::And(lanes_of_channel(job.masking_alpha), partial), sum);
    }
    Vector means = divide(sum, divisor);
    if constexpr (sizeof(Sample) == 2) means = hn::ShiftLeftSame(means, job.sample_shift);
    store(means, out + i, count);
  });
}

template <class Sample, bool kQuads>
bool shrink_row(const Shrinking& job, RatioRows& rows, int y) {
  const Footprint down = job.y.footprint(y);
  const int height = static_cast<int>(down.total());
  auto* out = reinterpret_cast<Sample*>(job.out.row(y));
  const Vector common = sum_columns<Sample, false>(rows.cpu, job, down, rows.plain_columns.data());
  if constexpr (kQuads) {
    const auto lacks_bits = hn::Lt(common, hn::Set(Ints(), 255));
    if (!hn::AllFalse(Ints(), hn::And(lanes_of_channel(job.weighting_alpha), lacks_bits))) {
      if (!sums_fit_32_bits(job)) return false;
      sum_columns<Sample, true>(rows.cpu, job, down, rows.weighted_columns.data());
      average<Sample, true, true>(job, rows, height, out);
      return true;
    }
  }
  if constexpr (sizeof(Sample) == 1) {
    const int width = job.x.output_length();
    if (width * height <= kSmallArea && job.x.is_whole() && job.first_luma == kNoChannel &&
        job.masking_alpha == kNoChannel) {
      (rows.taps == 2
           ? average_small_areas<kQuads, 2>
           : average_small_areas<kQuads, 0>)(rows, width, height, out, job.out.row_bytes());
      return true;
    }
  }
  average<Sample, kQuads, false>(job, rows, height, out);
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
    return {job.luma_x.footprint(min(sample / 2, job.luma_x.outputs() - 1)), 2, job.first_luma};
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
    taps = max(taps, across.last - across.first + 1);
    sources.resize(static_cast<size_t>(taps) * samples);
    weights.resize(sources.size());
    for (int x = across.first, at = i; x <= across.last; ++x, at += samples) {
      sources[at] = x * step + channel;
      weights[at] = static_cast<int32_t>(across.weight(x));
    }
  }
  // Pixels read all taps in a row, also those that they lack.
  plain_columns.resize(round_up(job.in.row_bytes() / job.sample_bytes, kMostLanes) + 4 * taps);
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
