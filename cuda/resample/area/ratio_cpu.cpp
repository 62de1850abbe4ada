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
namespace cudafx::detail::area::HWY_NAMESPACE {

constexpr int kMaxLanes = 16;

#if HWY_TARGET == HWY_SCALAR

bool shrink_vectors(const PlaneParams& /*plane*/, RowShrinker& /*shrinker*/, int /*y*/) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::CappedTag<int32_t, kMaxLanes>;
using Floats = hn::RebindToFloat<Ints>;
using Vector = hn::Vec<Ints>;

// Calls `work(index, count)` for each vector of a row. The count is a constant for all but the
// last.
template <class Work>
HWY_INLINE void for_each_vector(ptrdiff_t samples, const Work& work) {
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(Ints()));
  ptrdiff_t i = 0;
  for (; i + lanes <= samples; i += lanes) work(i, lanes);
  if (i < samples) work(i, samples - i);
}

// The lanes beyond `count` have all bits set, so that they read as opaque.
template <class Sample>
HWY_INLINE Vector load(const Sample* from, ptrdiff_t count) {
  const hn::Rebind<Sample, Ints> narrow;
  if (std::cmp_equal(count, hn::Lanes(narrow)))
    return hn::PromoteTo(Ints(), hn::LoadU(narrow, from));
  std::array<Sample, kMaxLanes> rest{};
  rest.fill(std::numeric_limits<Sample>::max());
  std::memcpy(rest.data(), from, count * sizeof(Sample));
  return hn::PromoteTo(Ints(), hn::LoadU(narrow, rest.data()));
}

// Stores the low bits of each lane.
template <class Sample>
HWY_INLINE void store(Vector lanes, Sample* to, ptrdiff_t count) {
  const hn::Rebind<Sample, Ints> narrow;
  const auto samples = hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<Ints>(), lanes));
  if (std::cmp_equal(count, hn::Lanes(narrow))) return hn::StoreU(samples, narrow, to);
  std::array<Sample, kMaxLanes> rest{};
  hn::StoreU(samples, narrow, rest.data());
  std::memcpy(to, rest.data(), count * sizeof(Sample));
}

// Copies each pixel's alpha into all four of its lanes.
HWY_INLINE Vector broadcast_alpha(Vector pixels, int alpha) {
  return alpha == 0 ? hn::Broadcast<0>(pixels) : hn::Broadcast<3>(pixels);
}

HWY_INLINE auto lanes_of_channel(int channel) {
  return hn::Eq(hn::And(hn::Iota(Ints(), 0), hn::Set(Ints(), 3)), hn::Set(Ints(), channel));
}

// The vertical pass, two rows at a time. It returns the AND of all samples in each lane, which
// tells whether they were all opaque.
template <class Sample, AlphaMode kMode>
Vector sum_columns(const Cpu& cpu, const PlaneParams plane, const Footprint rows_covered,
                   int32_t* columns) {
  const Ints ints;
  Vector common = hn::Set(ints, -1);
  for (int y = rows_covered.first; y <= rows_covered.last; y += 2) {
    cpu.throw_if_cancelled();
    const auto* upper = reinterpret_cast<const Sample*>(plane.in.row(y));
    const auto* lower =
        reinterpret_cast<const Sample*>(plane.in.row(min(y + 1, rows_covered.last)));
    const Vector upper_weight = hn::Set(ints, static_cast<int32_t>(rows_covered.weight(y)));
    const Vector lower_weight =
        hn::Set(ints, y < rows_covered.last ? static_cast<int32_t>(rows_covered.weight(y + 1)) : 0);
    const auto add = [&](ptrdiff_t i, ptrdiff_t count) HWY_ATTR {
      const auto term = [&](const Sample* row, Vector weight) HWY_ATTR {
        Vector samples = load(row + i, count);
        common = hn::And(common, samples);
        if constexpr (sizeof(Sample) == 2)
          samples = hn::ShiftRightSame(samples, plane.sample_shift);
        if constexpr (kMode == AlphaMode::Weighted)
          samples = hn::Mul(samples, broadcast_alpha(samples, plane.weight_channel));
        return hn::Mul(samples, weight);
      };
      Vector sum = hn::Add(term(upper, upper_weight), term(lower, lower_weight));
      if (y > rows_covered.first) sum = hn::Add(sum, hn::LoadU(ints, columns + i));
      hn::StoreU(sum, ints, columns + i);
    };
    for_each_vector(plane.in.row_bytes() / sizeof(Sample), add);
  }
  return common;
}

// How the horizontal pass fetches column sums.
enum class Lookup : uint8_t {
  Gather,  // a gather, which suits any format but is slow
  Pixels,  // one load for each pixel of four samples
};

// Returns columns[sources[lane]] in each lane.
template <Lookup kLookup, class Tag>
HWY_INLINE hn::Vec<Tag> look_up(Tag tag, const int32_t* columns, const int32_t* sources) {
  if constexpr (kLookup == Lookup::Gather || HWY_HAVE_SCALABLE) {
    return hn::GatherIndex(tag, columns, hn::LoadU(tag, sources));
  } else if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, columns + *sources);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, look_up<kLookup>(half, columns, sources + hn::Lanes(half)),
                       look_up<kLookup>(half, columns, sources));
  }
}

// The horizontal pass. It copies the table's pointers, since the compiler would otherwise reload
// them after every store of bytes. The number of taps is a compile-time constant unless kTaps is 0.
template <Lookup kLookup, int kTaps = 0>
class Footprints {
 public:
  explicit Footprints(const RowShrinker& shrinker)
      : taps_(shrinker.taps),
        pitch_(shrinker.samples),
        sources_(shrinker.sources.data()),
        weights_(shrinker.weights.data()) {}

  HWY_INLINE Vector sum(const int32_t* columns, ptrdiff_t i) const {
    const Ints ints;
    Vector total = hn::Zero(ints);
    for (ptrdiff_t tap = 0; tap < (kTaps > 0 ? kTaps : taps_); ++tap) {
      const Vector samples = kLookup == Lookup::Pixels
                                 ? look_up<kLookup>(ints, columns + 4 * tap, sources_ + i)
                                 : look_up<kLookup>(ints, columns, sources_ + tap * pitch_ + i);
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

// Returns the integer nearest to the product, in the low bits of each lane.
HWY_INLINE Vector rounded_product(Vector sum, hn::Vec<Floats> factor) {
  return hn::BitCast(Ints(),
                     hn::MulAdd(hn::ConvertTo(Floats(), sum), factor, hn::Set(Floats(), 0x1p23F)));
}

// Rounds to nearest with ties up, as RoundingDivisor does.
HWY_INLINE Vector divide(Vector sum, Vector divisor) {
  const Ints ints;
  const auto reciprocal =
      hn::Div(hn::Set(Floats(), 1 - 0x1p-20F), hn::ConvertTo(Floats(), divisor));
  const Vector guess = hn::And(rounded_product(sum, reciprocal), hn::Set(ints, 0x1FFFF));
  const Vector rest = hn::Sub(sum, hn::Mul(guess, divisor));
  return hn::Add(guess, hn::IfThenZeroElse(hn::Lt(hn::Add(rest, rest), divisor), hn::Set(ints, 1)));
}

// Up to this area, a mean of bytes is either exactly a tie or well away from one. A reciprocal that
// is slightly too large then rounds all of them correctly.
constexpr int kSmallArea = 2048;

template <Lookup kLookup, int kTaps>
void average_small_areas(const RowShrinker& shrinker, int width, int height, uint8_t* out,
                         int count) {
  const Footprints<kLookup, kTaps> footprints(shrinker);
  const auto by_area = hn::Set(Floats(), (1 + 0x1p-21F) / static_cast<float>(width * height));
  for_each_vector(
      count, [&, columns = shrinker.plain_columns.data()](ptrdiff_t i, ptrdiff_t lanes) HWY_ATTR {
        store(rounded_product(footprints.sum(columns, i), by_area), out + i, lanes);
      });
}

template <class Sample, Lookup kLookup, AlphaMode kMode>
void average(const PlaneParams plane, const RowShrinker& shrinker, int height, Sample* out) {
  const Ints ints;
  const Footprints<kLookup> footprints(shrinker);
  const int32_t* widths = shrinker.total_weights.data();
  const int32_t* plain_columns = shrinker.plain_columns.data();
  const int32_t* premultiplied_columns = shrinker.premultiplied_columns.data();
  for_each_vector(
      plane.out.row_bytes() / sizeof(Sample), [&](ptrdiff_t i, ptrdiff_t count) HWY_ATTR {
        Vector sum = footprints.sum(plain_columns, i);
        Vector divisor = hn::Mul(hn::LoadU(ints, widths + i), hn::Set(ints, height));
        if constexpr (kMode == AlphaMode::Weighted) {
          const Vector alpha = broadcast_alpha(sum, plane.weight_channel);
          const auto plain =
              hn::Or(lanes_of_channel(plane.weight_channel), hn::Eq(alpha, hn::Zero(ints)));
          sum = hn::IfThenElse(plain, sum, footprints.sum(premultiplied_columns, i));
          divisor = hn::IfThenElse(plain, divisor, alpha);
        } else if (plane.mask_channel != kNoChannel) {
          const auto partial = hn::Lt(sum, hn::Mul(divisor, hn::Set(ints, 255)));
          sum = hn::IfThenZeroElse(hn::And(lanes_of_channel(plane.mask_channel), partial), sum);
        }
        Vector means = divide(sum, divisor);
        if constexpr (sizeof(Sample) == 2) means = hn::ShiftLeftSame(means, plane.sample_shift);
        store(means, out + i, count);
      });
}

template <class Sample, Lookup kLookup>
bool shrink_row(const PlaneParams& plane, RowShrinker& shrinker, int y) {
  const Footprint rows_covered = plane.y.footprint(y);
  const int height = static_cast<int>(rows_covered.total());
  auto* out = reinterpret_cast<Sample*>(plane.out.row(y));
  const Vector common = sum_columns<Sample, AlphaMode::Independent>(
      shrinker.cpu, plane, rows_covered, shrinker.plain_columns.data());
  if constexpr (kLookup == Lookup::Pixels) {
    const auto lacks_bits = hn::Lt(common, hn::Set(Ints(), 255));
    if (!hn::AllFalse(Ints(), hn::And(lanes_of_channel(plane.weight_channel), lacks_bits))) {
      if (!sums_fit_32_bits(plane)) return false;
      sum_columns<Sample, AlphaMode::Weighted>(shrinker.cpu, plane, rows_covered,
                                               shrinker.premultiplied_columns.data());
      average<Sample, kLookup, AlphaMode::Weighted>(plane, shrinker, height, out);
      return true;
    }
  }
  if constexpr (sizeof(Sample) == 1) {
    const int width = plane.x.output_length();
    if (width * height <= kSmallArea && plane.x.has_whole_footprints() &&
        plane.luma_channel == kNoChannel && plane.mask_channel == kNoChannel) {
      (shrinker.taps == 2
           ? average_small_areas<kLookup, 2>
           : average_small_areas<kLookup, 0>)(shrinker, width, height, out, plane.out.row_bytes());
      return true;
    }
  }
  average<Sample, kLookup, AlphaMode::Independent>(plane, shrinker, height, out);
  return true;
}

bool shrink_vectors(const PlaneParams& plane, RowShrinker& shrinker, int y) {
  if (plane.sample_bytes == 2) return shrink_row<uint16_t, Lookup::Gather>(plane, shrinker, y);
  const bool has_four_channels = plane.in.texel_bytes == 4 && plane.luma_channel == kNoChannel;
  return has_four_channels ? shrink_row<uint8_t, Lookup::Pixels>(plane, shrinker, y)
                           : shrink_row<uint8_t, Lookup::Gather>(plane, shrinker, y);
}

#endif

}  // namespace cudafx::detail::area::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::area {
namespace {

// Source `i` of an output sample is sample `i * step + channel` of the row.
struct Sources {
  Footprint columns_covered;
  int step;
  int channel;
};

Sources sources_of(const PlaneParams& plane, int sample) {
  if (plane.luma_channel == sample % 2)
    return {plane.luma_x.footprint(min(sample / 2, plane.luma_x.outputs() - 1)), 2,
            plane.luma_channel};
  const int channels = plane.in.texel_bytes / plane.sample_bytes;
  return {plane.x.footprint(sample / channels), channels, sample % channels};
}

}  // namespace

HWY_EXPORT(shrink_vectors);

RowShrinker::RowShrinker(const Cpu& cpu, const PlaneParams& plane) : cpu(cpu) {
  using HWY_NAMESPACE::kMaxLanes;
  const int count = plane.out.row_bytes() / plane.sample_bytes;
  samples = round_up(count, kMaxLanes);
  total_weights.resize(samples, 1);
  for (int i = 0; i < count; ++i) {
    const auto [columns_covered, step, channel] = sources_of(plane, i);
    total_weights[i] = static_cast<int32_t>(columns_covered.total());
    taps = max(taps, columns_covered.last - columns_covered.first + 1);
    sources.resize(static_cast<size_t>(taps) * samples);
    weights.resize(sources.size());
    for (int x = columns_covered.first, at = i; x <= columns_covered.last; ++x, at += samples) {
      sources[at] = x * step + channel;
      weights[at] = static_cast<int32_t>(columns_covered.weight(x));
    }
  }
  // Lookup::Pixels reads all taps in a row, including those that a pixel lacks.
  plain_columns.resize(round_up(plane.in.row_bytes() / plane.sample_bytes, kMaxLanes) + 4 * taps);
  if (plane.weight_channel != kNoChannel) premultiplied_columns.resize(plain_columns.size());
}

bool RowShrinker::try_row(const PlaneParams& plane, int y) {
  if (plane.mask_channel != kNoChannel && plane.in.texel_bytes != 4) return false;
  PlaneParams opaque = plane;
  opaque.weight_channel = kNoChannel;
  return sums_fit_32_bits(opaque) && HWY_DYNAMIC_DISPATCH(shrink_vectors)(plane, *this, y);
}

}  // namespace cudafx::detail::area
#endif
