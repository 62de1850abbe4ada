// The area average in integers, shared by both back ends.
//
// It takes two steps. Down the columns, each word of a row is summed over the source rows of one
// output row. Across, those sums are combined and divided into output texels. Only the second step
// needs to know where texels begin, so the first can use wide loads in every format.
#pragma once

#include <bit>
#include <numeric>

#include "core/backends.h"
#include "resample/area/downsample.h"

namespace cudafx {

// The sources of one output along one axis, and how much of each it covers.
struct Footprint {
  int first;
  int last;
  int begin;  // in the axis's units, as are all below
  int end;
  int source_length;

  constexpr uint32_t total() const { return end - begin; }
  constexpr uint32_t weight(int source) const {
    return min(end, (source + 1) * source_length) - max(begin, source * source_length);
  }
};

// Exact division of values below 2^31 by a constant of at least 2, without a GPU's slow divide.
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

// One direction of a plane, in units that divide both a source and an output.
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

  // The most outputs in a row that are sure to touch no more than `sources` sources.
  constexpr int outputs_within(int sources) const {
    return (source_length_ == 1 ? sources : sources - 1) * source_length_ / output_length_;
  }

  // Whether this is `other` with two sources and two outputs for each of its own.
  constexpr bool is_twice(const AreaAxis& other) const {
    return outputs_ == 2 * other.outputs_ && output_length_ == other.output_length_ &&
           source_length_ == other.source_length_;
  }

  // Whether no output is cut short by the end of the plane.
  constexpr bool is_whole() const { return outputs_ * output_length_ <= length_; }

  // Whether every output is a whole pair of sources.
  constexpr bool halves() const { return source_length_ == 1 && output_length_ == 2 && is_whole(); }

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

// Division to the nearest whole number, ties up, for quotients of up to 16 bits: a floating-point
// guess that the remainder then corrects.
template <class Sum>
class Divisor {
 public:
  CUDAFX_PORTABLE explicit Divisor(Sum divisor) : divisor_(divisor) {
    // A shade too small, so that the guess is never too large.
    reciprocal_ = reciprocal(static_cast<float>(divisor)) * (1 - 0x1p-20F);
  }

  CUDAFX_PORTABLE uint32_t divide(Sum sum) const {
    // Adding 2^23 rounds into the low bits.
    const float biased = static_cast<float>(sum) * reciprocal_ + 0x1p23F;
    const uint32_t guess = __builtin_bit_cast(uint32_t, biased) & 0x1FFFF;
    const auto excess = static_cast<std::make_signed_t<Sum>>(2 * sum - (2 * guess + 1) * divisor_);
    return guess + (excess >= 0 ? 1 : 0);
  }

 private:
  Sum divisor_;
  float reciprocal_;
};

struct Shrinking {
  Plane in;
  Plane out;
  AreaAxis x;
  AreaAxis y;
  AreaAxis luma_x;  // packed 4:2:2 has two grids in a row, and `x` is then the chroma's
  int sample_bytes = 1;
  int sample_shift = 0;
  int first_luma = kNoChannel;
  int weighting_alpha = kNoChannel;
  int masking_alpha = kNoChannel;
  uint32_t opaque = 255;
};

// Each kind of texel below has a Column, which sums one word over the source rows, and a mean(),
// which makes one output texel from `sums.texel<channels>(x)`, the finished columns.

template <int kSampleBytes>
struct PlainColumn {
  static constexpr int kSums = 4 / kSampleBytes;
  std::array<uint32_t, kSums> sums{};

  constexpr void add(const Shrinking& job, uint32_t word, uint32_t weight) {
    for (int i = 0; i < kSums; ++i) {
      sums[i] += weight * (kSampleBytes == 1 ? byte_of(word, i)
                                             : (word >> (16 * i) & 0xFFFF) >> job.sample_shift);
    }
  }
  constexpr std::array<uint32_t, kSums> finish() const { return sums; }
};

template <class Sum, int kChannels, class Sums>
CUDAFX_PORTABLE std::array<Sum, kChannels> sum_across(const Sums& sums, const Footprint& across) {
  std::array<Sum, kChannels> total{};
  for (int x = across.first; x <= across.last; ++x) {
    const auto texel = sums.template texel<kChannels>(x);
    for (int c = 0; c < kChannels; ++c) total[c] += Sum{across.weight(x)} * texel[c];
  }
  return total;
}

template <int kSampleBytes, int kChannels>
struct PlainTexels {
  using Column = PlainColumn<kSampleBytes>;
  static constexpr int kBytes = kSampleBytes * kChannels;

  template <class Sum, class Sums>
  static CUDAFX_PORTABLE uint32_t mean(const Shrinking& job, const Sums& sums, int x,
                                       uint32_t height) {
    const Footprint across = job.x.footprint(x);
    const auto total = sum_across<Sum, kChannels>(sums, across);
    const Sum area = Sum{across.total()} * height;
    const Divisor<Sum> by_area(area);
    uint32_t texel = 0;
    for (int c = 0; c < kChannels; ++c) {
      uint32_t sample = by_area.divide(total[c]) << (kSampleBytes == 1 ? 0 : job.sample_shift);
      if (c == job.masking_alpha && total[c] != job.opaque * area) sample = 0;
      texel |= sample << (8 * kSampleBytes * c);
    }
    return texel;
  }
};

// A column without any alpha holds its plain sums, which count only if no other column has alpha.
template <int kAlpha>
struct WeightedTexels {
  static constexpr int kBytes = 4;

  struct Column {
    static constexpr int kSums = 4;
    PlainColumn<1> plain;
    PlainColumn<1> weighted;

    constexpr void add(const Shrinking& job, uint32_t word, uint32_t weight) {
      plain.add(job, word, weight);
      weighted.add(job, word, weight * byte_of(word, kAlpha));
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
  static CUDAFX_PORTABLE uint32_t mean(const Shrinking& job, const Sums& sums, int x,
                                       uint32_t height) {
    const Footprint across = job.x.footprint(x);
    std::array<Sum, 4> total{};
    for (int source = across.first; source <= across.last; ++source) {
      const auto texel = sums.template texel<4>(source);
      const Sum weight = texel[kAlpha] != 0 ? across.weight(source) : 0;
      for (int c = 0; c < 4; ++c) total[c] += weight * texel[c];
    }
    const Sum area = Sum{across.total()} * height;
    const Sum alpha = total[kAlpha];
    if (alpha == 0) total = sum_across<Sum, 4>(sums, across);

    const Divisor<Sum> by_area(area);
    const Divisor<Sum> by_weight(alpha == 0 ? area : alpha);
    uint32_t texel = 0;
    for (int c = 0; c < 4; ++c) {
      texel |= (c == kAlpha ? by_area : by_weight).divide(total[c]) << (8 * c);
    }
    return texel;
  }
};

struct Packed422Texels {
  using Column = PlainColumn<1>;
  static constexpr int kBytes = 4;

  template <class Sum, class Sums>
  static CUDAFX_PORTABLE uint32_t mean(const Shrinking& job, const Sums& sums, int x,
                                       uint32_t height) {
    const auto channel_mean = [&](const Footprint& across, int step, int channel) {
      Sum total = 0;
      for (int source = across.first; source <= across.last; ++source) {
        total += Sum{across.weight(source)} * sums.template texel<1>(step * source + channel)[0];
      }
      return Divisor<Sum>(Sum{across.total()} * height).divide(total);
    };
    const int luma = job.first_luma;
    const int chroma = 1 - luma;
    const Footprint pair = job.x.footprint(x);
    const Footprint left = job.luma_x.footprint(2 * x);
    const Footprint right = job.luma_x.footprint(min(2 * x + 1, job.luma_x.outputs() - 1));
    return (channel_mean(left, 2, luma) | channel_mean(right, 2, luma) << 16) << (8 * luma) |
           (channel_mean(pair, 4, chroma) | channel_mean(pair, 4, chroma + 2) << 16)
               << (8 * chroma);
  }
};

// Calls `work.operator()<Texels>()`.
template <class Work>
void with_texels(const Shrinking& job, const Work& work) {
  if (job.first_luma != kNoChannel) return work.template operator()<Packed422Texels>();
  if (job.weighting_alpha == 0) return work.template operator()<WeightedTexels<0>>();
  if (job.weighting_alpha == 3) return work.template operator()<WeightedTexels<3>>();
  const int channels = job.in.texel_bytes / job.sample_bytes;
  if (job.sample_bytes == 2 && channels == 1) return work.template operator()<PlainTexels<2, 1>>();
  if (job.sample_bytes == 2) return work.template operator()<PlainTexels<2, 2>>();
  if (channels == 1) return work.template operator()<PlainTexels<1, 1>>();
  if (channels == 2) return work.template operator()<PlainTexels<1, 2>>();
  if (channels == 3) return work.template operator()<PlainTexels<1, 3>>();
  work.template operator()<PlainTexels<1, 4>>();
}

// Whether the sums of a whole footprint, with room to round and to double them, fit 32 bits.
inline bool sums_fit_32_bits(const Shrinking& job) {
  const bool wide = job.sample_bytes == 2 || job.weighting_alpha != kNoChannel;
  const int64_t width = max(job.x.output_length(), job.luma_x.output_length());
  return width * job.y.output_length() * (wide ? 0x10000 : 0x100) <= INT32_MAX;
}

// Finished columns in an ordinary array.
struct SumsInRow {
  const uint32_t* sums;

  template <int kChannels>
  constexpr std::array<uint32_t, kChannels> texel(int x) const {
    std::array<uint32_t, kChannels> channels{};
    for (int c = 0; c < kChannels; ++c) channels[c] = sums[x * kChannels + c];
    return channels;
  }
};

// The planes of one frame.
void run_shrinking(Cpu& cpu, std::span<const Shrinking> planes);
void run_shrinking(Gpu& gpu, std::span<const Shrinking> planes);

// Row `y` of the output, in vectors. Returns false if the row is still to be made.
bool try_halving_row(const Shrinking& job, int y);

// Faster kernels for the commonest cases. They return false, having done nothing, in any other.
bool try_halving(Gpu& gpu, std::span<const Shrinking> planes);
bool try_small_ratio(Gpu& gpu, std::span<const Shrinking> planes);

}  // namespace cudafx
