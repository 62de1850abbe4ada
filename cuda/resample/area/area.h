// The exact area average (a box filter) in integers: the arithmetic that both back ends share.
//
// The filter is separable. The vertical pass sums each word of a row over the source rows of one
// output row, which gives the column sums. The horizontal pass combines those and divides them into
// output texels. Only the horizontal pass needs to know where texels begin, so the vertical one can
// use wide loads in every format.
#pragma once

#include <bit>
#include <concepts>
#include <numeric>

#include "core/backends.h"
#include "resample/area/downsample.h"

namespace cudafx::detail::area {

// The source samples that one output sample covers along an axis, and how much of each.
struct Footprint {
  int first;  // the first source and the last
  int last;
  int begin;  // this and the next two are in the units of the AreaAxis
  int end;
  int source_length;

  constexpr uint32_t total() const { return end - begin; }
  constexpr uint32_t weight(int source) const {
    return min(end, (source + 1) * source_length) - max(begin, source * source_length);
  }
};

// Exact division of values below 2^31 by a constant of at least 2, as a multiplication and a shift.
// Integer division is slow on a GPU.
class FixedDivisor {
 public:
  FixedDivisor() = default;
  explicit FixedDivisor(uint32_t divisor)
      : shift_(static_cast<int>(std::bit_width(divisor - 1)) - 1),
        multiplier_(static_cast<uint32_t>(((uint64_t{1} << (32 + shift_)) - 1) / divisor + 1)) {}

  constexpr uint32_t floor(uint32_t value) const {
    return static_cast<uint32_t>(uint64_t{multiplier_} * value >> 32) >> shift_;
  }

 private:
  int shift_ = 0;
  uint32_t multiplier_ = 0;
};

// One axis of a plane. Lengths are in units that divide both a source sample and an output sample,
// so all weights are integers.
class AreaAxis {
 public:
  AreaAxis() = default;
  AreaAxis(int sources, int outputs, int factor) : outputs_(outputs) {
    const int common = std::gcd(sources, outputs);
    source_length_ = factor > 0 ? 1 : outputs / common;
    output_length_ = factor > 0 ? factor : sources / common;
    length_ = sources * source_length_;
    by_two_sources_ = FixedDivisor(2 * source_length_);
  }

  constexpr Footprint footprint(int output) const {
    const int begin = output * output_length_;
    const int end = min(begin + output_length_, length_);
    return {source_at(begin), source_at(end - 1), begin, end, source_length_};
  }

  constexpr int outputs() const { return outputs_; }
  constexpr int output_length() const { return output_length_; }

  // The most consecutive outputs that are sure to touch no more than `sources` sources.
  constexpr int outputs_within(int sources) const {
    return (source_length_ == 1 ? sources : sources - 1) * source_length_ / output_length_;
  }

  // Whether this axis has two sources and two outputs for each of `other`'s.
  constexpr bool is_twice(const AreaAxis& other) const {
    return outputs_ == 2 * other.outputs_ && output_length_ == other.output_length_ &&
           source_length_ == other.source_length_;
  }

  // Whether no output is cut short by the end of the plane.
  constexpr bool has_whole_footprints() const { return outputs_ * output_length_ <= length_; }

  // Whether every output covers exactly two sources.
  constexpr bool is_halving() const {
    return source_length_ == 1 && output_length_ == 2 && has_whole_footprints();
  }

 private:
  constexpr int source_at(int position) const {
    return static_cast<int>(by_two_sources_.floor(2 * position));
  }

  int outputs_ = 0;
  int source_length_ = 1;
  int output_length_ = 1;
  int length_ = 0;
  FixedDivisor by_two_sources_;
};

// Division that rounds to nearest with ties up, for quotients of up to 16 bits. It estimates the
// quotient in floating point, and corrects it by the remainder.
template <class Sum>
class RoundingDivisor {
 public:
  CUDAFX_PORTABLE explicit RoundingDivisor(Sum divisor) : divisor_(divisor) {
    // The reciprocal is slightly too small, so that the estimate is never too large.
    reciprocal_ = reciprocal(static_cast<float>(divisor)) * (1 - 0x1p-20F);
  }

  CUDAFX_PORTABLE uint32_t divide(Sum sum) const {
    // Adding 2^23 rounds the quotient into the low bits of the mantissa.
    const float biased = static_cast<float>(sum) * reciprocal_ + 0x1p23F;
    const uint32_t guess = __builtin_bit_cast(uint32_t, biased) & 0x1FFFF;
    const auto excess = static_cast<std::make_signed_t<Sum>>(2 * sum - (2 * guess + 1) * divisor_);
    return guess + (excess >= 0 ? 1 : 0);
  }

 private:
  Sum divisor_;
  float reciprocal_;
};

// Everything that a back end needs to shrink one plane.
struct PlaneParams {
  Plane in;
  Plane out;
  AreaAxis x;
  AreaAxis y;
  AreaAxis luma_x;  // packed 4:2:2 has two grids in a row, and `x` is then the chroma's
  int sample_bytes = 1;
  int sample_shift = 0;             // the unused low bits of a 16-bit sample
  int luma_channel = kNoChannel;    // of the first luma sample, in packed 4:2:2 only
  int weight_channel = kNoChannel;  // the alpha that weights the colours, for AlphaMode::Weighted
  int mask_channel = kNoChannel;    // the alpha that becomes all or nothing, for AlphaMode::Mask
  uint32_t opaque = 255;
};

// One row of column sums in a plain array.
struct ColumnSums {
  const uint32_t* sums;

  template <int kChannels>
  constexpr std::array<uint32_t, kChannels> texel(int x) const {
    std::array<uint32_t, kChannels> channels{};
    for (int c = 0; c < kChannels; ++c) channels[c] = sums[x * kChannels + c];
    return channels;
  }
};

// How one kind of texel is averaged. Its Column does the vertical pass for one word: add() takes
// the word of each source row with that row's weight, and finish() gives kSums column sums. Its
// mean() does the horizontal pass for the output texel `x`, of kBytes bytes, given the total weight
// of the rows.
template <class T>
concept TexelKind =
    requires(const PlaneParams& plane, typename T::Column column, ColumnSums sums, uint32_t word) {
      column.add(plane, word, 1);
      column.finish()[T::Column::kSums - 1];
      { T::template mean<uint64_t>(plane, sums, 0, 1) } -> std::same_as<uint32_t>;
      T::kBytes;
    };

template <int kSampleBytes>
struct PlainColumn {
  static constexpr int kSums = 4 / kSampleBytes;
  std::array<uint32_t, kSums> sums{};

  constexpr void add(const PlaneParams& plane, uint32_t word, uint32_t weight) {
    for (int i = 0; i < kSums; ++i) {
      sums[i] += weight * (kSampleBytes == 1 ? byte_of(word, i)
                                             : (word >> (16 * i) & 0xFFFF) >> plane.sample_shift);
    }
  }
  constexpr std::array<uint32_t, kSums> finish() const { return sums; }
};

template <class Sum, int kChannels, class Sums>
CUDAFX_PORTABLE std::array<Sum, kChannels> sum_horizontally(const Sums& sums,
                                                            const Footprint& columns_covered) {
  std::array<Sum, kChannels> total{};
  for (int x = columns_covered.first; x <= columns_covered.last; ++x) {
    const auto texel = sums.template texel<kChannels>(x);
    for (int c = 0; c < kChannels; ++c) total[c] += Sum{columns_covered.weight(x)} * texel[c];
  }
  return total;
}

// Texels whose channels are averaged independently.
template <int kSampleBytes, int kChannels>
struct PlainTexels {
  using Column = PlainColumn<kSampleBytes>;
  static constexpr int kBytes = kSampleBytes * kChannels;

  template <class Sum, class Sums>
  static CUDAFX_PORTABLE uint32_t mean(const PlaneParams& plane, const Sums& sums, int x,
                                       uint32_t height) {
    const Footprint columns_covered = plane.x.footprint(x);
    const auto total = sum_horizontally<Sum, kChannels>(sums, columns_covered);
    const Sum area = Sum{columns_covered.total()} * height;
    const RoundingDivisor<Sum> by_area(area);
    uint32_t texel = 0;
    for (int c = 0; c < kChannels; ++c) {
      uint32_t sample = by_area.divide(total[c]) << (kSampleBytes == 1 ? 0 : plane.sample_shift);
      if (c == plane.mask_channel && total[c] != plane.opaque * area) sample = 0;
      texel |= sample << (8 * kSampleBytes * c);
    }
    return texel;
  }
};

// Four bytes whose colours are premultiplied by the alpha in byte `kAlpha`. Where all sources are
// transparent, the colour is their plain mean. So a fully transparent column holds its plain sums,
// which count only if the other columns are transparent too.
template <int kAlpha>
struct PremultipliedTexels {
  static constexpr int kBytes = 4;

  struct Column {
    static constexpr int kSums = 4;
    PlainColumn<1> plain;
    PlainColumn<1> weighted;

    constexpr void add(const PlaneParams& plane, uint32_t word, uint32_t weight) {
      plain.add(plane, word, weight);
      weighted.add(plane, word, weight * byte_of(word, kAlpha));
    }
    constexpr std::array<uint32_t, kSums> finish() const {
      std::array<uint32_t, kSums> sums{};
      for (int c = 0; c < kSums; ++c) {
        sums[c] = c == kAlpha || plain.sums[kAlpha] == 0 ? plain.sums[c] : weighted.sums[c];
      }
      return sums;
    }
  };

  template <class Sum, class Sums>
  static CUDAFX_PORTABLE uint32_t mean(const PlaneParams& plane, const Sums& sums, int x,
                                       uint32_t height) {
    const Footprint columns_covered = plane.x.footprint(x);
    std::array<Sum, 4> total{};
    for (int source = columns_covered.first; source <= columns_covered.last; ++source) {
      const auto texel = sums.template texel<4>(source);
      const Sum weight = texel[kAlpha] != 0 ? columns_covered.weight(source) : 0;
      for (int c = 0; c < 4; ++c) total[c] += weight * texel[c];
    }
    const Sum area = Sum{columns_covered.total()} * height;
    const Sum alpha = total[kAlpha];
    if (alpha == 0) total = sum_horizontally<Sum, 4>(sums, columns_covered);

    const RoundingDivisor<Sum> by_area(area);
    const RoundingDivisor<Sum> by_weight(alpha == 0 ? area : alpha);
    uint32_t texel = 0;
    for (int c = 0; c < 4; ++c) {
      texel |= (c == kAlpha ? by_area : by_weight).divide(total[c]) << (8 * c);
    }
    return texel;
  }
};

// Two pixels of UYVY or YUY2, whose luma and chroma have different footprints.
struct Packed422Texels {
  using Column = PlainColumn<1>;
  static constexpr int kBytes = 4;

  template <class Sum, class Sums>
  static CUDAFX_PORTABLE uint32_t mean(const PlaneParams& plane, const Sums& sums, int x,
                                       uint32_t height) {
    const auto channel_mean = [&](const Footprint& columns_covered, int step, int channel) {
      Sum total = 0;
      for (int source = columns_covered.first; source <= columns_covered.last; ++source) {
        total += Sum{columns_covered.weight(source)} *
                 sums.template texel<1>(step * source + channel)[0];
      }
      return RoundingDivisor<Sum>(Sum{columns_covered.total()} * height).divide(total);
    };
    const int luma = plane.luma_channel;
    const int chroma = 1 - luma;
    const Footprint pair = plane.x.footprint(x);
    const Footprint left = plane.luma_x.footprint(2 * x);
    const Footprint right = plane.luma_x.footprint(min(2 * x + 1, plane.luma_x.outputs() - 1));
    return (channel_mean(left, 2, luma) | channel_mean(right, 2, luma) << 16) << (8 * luma) |
           (channel_mean(pair, 4, chroma) | channel_mean(pair, 4, chroma + 2) << 16)
               << (8 * chroma);
  }
};

// Calls `work.operator()<Texels>()` with the plane's TexelKind.
template <class Work>
void dispatch_texels(const PlaneParams& plane, const Work& work) {
  if (plane.luma_channel != kNoChannel) return work.template operator()<Packed422Texels>();
  if (plane.weight_channel == 0) return work.template operator()<PremultipliedTexels<0>>();
  if (plane.weight_channel == 3) return work.template operator()<PremultipliedTexels<3>>();
  const int channels = plane.in.texel_bytes / plane.sample_bytes;
  if (plane.sample_bytes == 2 && channels == 1)
    return work.template operator()<PlainTexels<2, 1>>();
  if (plane.sample_bytes == 2) return work.template operator()<PlainTexels<2, 2>>();
  if (channels == 1) return work.template operator()<PlainTexels<1, 1>>();
  if (channels == 2) return work.template operator()<PlainTexels<1, 2>>();
  if (channels == 3) return work.template operator()<PlainTexels<1, 3>>();
  work.template operator()<PlainTexels<1, 4>>();
}

// Whether the sums over a whole footprint fit 32 bits, with room to round and to double them.
inline bool sums_fit_32_bits(const PlaneParams& plane) {
  const bool wide = plane.sample_bytes == 2 || plane.weight_channel != kNoChannel;
  const int64_t width = max(plane.x.output_length(), plane.luma_x.output_length());
  return width * plane.y.output_length() * (wide ? 0x10000 : 0x100) <= INT32_MAX;
}

// Shrinks the planes of one frame.
void shrink_planes(Cpu& cpu, std::span<const PlaneParams> planes);
void shrink_planes(Gpu& gpu, std::span<const PlaneParams> planes);

// Makes row `y` of the output with the CPU's vector loop for halving. Returns false if that loop
// doesn't apply, and the row has still to be made.
bool try_halving_row(const PlaneParams& plane, int y);

// Faster kernels for the most common cases. In any other they do nothing, and return false.
bool try_halving(Gpu& gpu, std::span<const PlaneParams> planes);
bool try_small_ratio(Gpu& gpu, std::span<const PlaneParams> planes);

}  // namespace cudafx::detail::area
