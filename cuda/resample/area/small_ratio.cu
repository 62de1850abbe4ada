// The area average at the common small ratios, for all planes in one launch and in registers.
//
// A thread makes the same word in each of several consecutive output rows. That word's sources lie
// in a window of a few aligned words, so the thread first works out the weight of each byte of the
// window in each of its samples. The main loop is then only dot products (dp4a and dp2a), and is
// the same in every format. It is limited by memory bandwidth, and by arithmetic at ratios near 1.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"
#include "resample/area/tuning.h"

namespace cudafx::detail::area {
namespace {

// Narrow has weights of one byte and 32-bit sums. Sizes without a large common factor need Wide,
// which has weights of two bytes and 64-bit sums.
enum class Precision : uint8_t { Narrow, Wide };

// A plane, with the divisor that turns its sums into means.
struct NormalisedPlane : PlaneParams {
  uint32_t area;
  uint64_t full_weight;  // the area, times 255 with alpha weighting
  FixedDivisor by_full_weight;

  __device__ uint32_t mean(uint32_t sum) const {
    return by_full_weight.floor(sum + static_cast<uint32_t>(full_weight) / 2);
  }
  __device__ uint32_t mean(uint64_t sum) const { return RoundingDivisor(full_weight).divide(sum); }
};

struct SmallRatioParams {
  NormalisedPlane planes[kMaxPlanes];
  int rows_per_thread;
};

// The horizontal weights of one output word.
template <int kWords, int kSampleBytes, Precision kPrecision>
struct WeightWindow {
  static constexpr int kSamples = 4 / kSampleBytes;
  static constexpr int kWeightBytes = kPrecision == Precision::Wide ? 2 : 1;
  using ByteWeights = uint32_t[kSamples][kWords];  // a byte for each source sample of a word
  using Sum = std::conditional_t<kPrecision == Precision::Wide, uint64_t, uint32_t>;

  int first_word;
  ByteWeights weights[kWeightBytes];  // the low bytes, and then the high ones

  __device__ __forceinline__ WeightWindow(const PlaneParams& plane, int output_word) : weights{} {
    const int channels = plane.in.texel_bytes / kSampleBytes;
    Footprint footprints[kSamples];
    int steps[kSamples];  // from one source sample to the next
    int firsts[kSamples];
    int lowest = INT32_MAX;
    CUDAFX_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      const int sample = min(output_word * kSamples + s, plane.out.width * channels - 1);
      const bool packed_luma = s % 2 == plane.luma_channel;
      steps[s] = packed_luma ? 2 : channels;
      const int x = steps[s] == 3 ? sample / 3 : sample >> steps[s] / 2;
      footprints[s] = packed_luma ? plane.luma_x.footprint(x) : plane.x.footprint(x);
      firsts[s] = sample + (footprints[s].first - x) * steps[s];
      lowest = min(lowest, firsts[s]);
    }
    first_word = min(lowest / kSamples, ceil_div(plane.in.row_bytes(), 4) - kWords);
    CUDAFX_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      const Footprint& columns_covered = footprints[s];
      uint32_t at = firsts[s] - first_word * kSamples;
#pragma unroll 1
      for (int x = columns_covered.first; x <= columns_covered.last; ++x, at += steps[s]) {
        CUDAFX_UNROLL
        for (int d = 0; d < kWeightBytes; ++d) {
          const uint32_t weight_byte = byte_of(columns_covered.weight(x), d) << 8 * (at % kSamples);
          CUDAFX_UNROLL
          for (int w = 0; w < kWords; ++w) weights[d][s][w] |= at / kSamples == w ? weight_byte : 0;
        }
      }
    }
  }
};

template <int kWords, Precision kPrecision, int kSampleBytes>
struct PlainSums {
  using Weights = WeightWindow<kWords, kSampleBytes, kPrecision>;
  using Sum = Weights::Sum;
  static constexpr int kCount = Weights::kSamples;

  static __device__ __forceinline__ Words<kCount> add_row(const PlaneParams& plane,
                                                          const Weights::ByteWeights& weights,
                                                          const Words<kWords>& row,
                                                          Words<kCount> sums) {
    CUDAFX_UNROLL
    for (int w = 0; w < kWords; ++w) {
      const uint32_t shorts =
          row[w] >> plane.sample_shift & (0xFFFFU >> plane.sample_shift) * 0x10001;
      CUDAFX_UNROLL
      for (int s = 0; s < kCount; ++s) {
        sums[s] = kSampleBytes == 1 ? __dp4a(row[w], weights[s][w], sums[s])
                                    : __dp2a_lo(shorts, weights[s][w], sums[s]);
      }
    }
    return sums;
  }

  static __device__ __forceinline__ uint32_t mean(const NormalisedPlane& plane,
                                                  const Weights& /*window*/,
                                                  const std::array<Sum, kCount>& sums, int /*y*/) {
    const auto sample = [&](int s) { return plane.mean(sums[s]); };
    if constexpr (kSampleBytes == 1) {
      return pack_bytes(sample(0), sample(1), sample(2), sample(3));
    } else {
      return pack_shorts(sample(0), sample(1)) << plane.sample_shift;
    }
  }
};

template <int kWords, Precision kPrecision, int kAlpha>
struct PremultipliedSums {
  using Weights = WeightWindow<kWords, 1, kPrecision>;
  using Sum = Weights::Sum;
  static constexpr int kCount = 4;

  static __device__ __forceinline__ Words<4> add_row(const PlaneParams& /*plane*/,
                                                     const Weights::ByteWeights& weights,
                                                     const Words<kWords>& row, Words<4> sums) {
    CUDAFX_UNROLL
    for (int w = 0; w < kWords; ++w) {
      const uint32_t weight = __dp4a(row[w], weights[kAlpha][w], 0U);
      CUDAFX_UNROLL
      for (int c = 0; c < 4; ++c) {
        const uint32_t pair = weight << 16 * (c % 2);
        sums[c] = c == kAlpha ? sums[c] + weight
                  : c < 2     ? __dp2a_lo(pair, row[w], sums[c])
                              : __dp2a_hi(pair, row[w], sums[c]);
      }
    }
    return sums;
  }

  static __device__ __forceinline__ uint32_t mean(const NormalisedPlane& plane,
                                                  const Weights& window, std::array<Sum, 4> sums,
                                                  int y) {
    const Sum area = plane.area;
    const Sum alpha = sums[kAlpha];
    if (alpha == static_cast<Sum>(plane.full_weight)) {
      const auto opaque = [&](int c) { return c == kAlpha ? 255 : plane.mean(sums[c]); };
      return pack_bytes(opaque(0), opaque(1), opaque(2), opaque(3));
    }
    if (alpha == 0) {
      // All sources are transparent, so the rows are read again for their plain mean.
      const Footprint rows_covered = plane.y.footprint(y);
#pragma unroll 1
      for (int source = rows_covered.first; source <= rows_covered.last; ++source) {
        const auto* row =
            reinterpret_cast<const uint32_t*>(plane.in.row(source)) + window.first_word;
        CUDAFX_UNROLL
        for (int w = 0; w < kWords; ++w) {
          uint32_t weight = byte_of(window.weights[0][kAlpha][w], kAlpha);
          if constexpr (kPrecision == Precision::Wide)
            weight += byte_of(window.weights[1][kAlpha][w], kAlpha) << 8;
          CUDAFX_UNROLL
          for (int c = 0; c < 4; ++c)
            sums[c] += Sum{weight * rows_covered.weight(source)} * byte_of(row[w], c);
        }
      }
    }
    const RoundingDivisor<Sum> by_area(area);
    const RoundingDivisor<Sum> by_weight(alpha == 0 ? area : alpha);
    const auto sample = [&](int c) { return (c == kAlpha ? by_area : by_weight).divide(sums[c]); };
    return pack_bytes(sample(0), sample(1), sample(2), sample(3));
  }
};

// How a word's kCount samples are summed. add_row() does the horizontal pass over the window of one
// source row, and mean() turns the sums over all rows into the word of output row `y`.
template <class S, int kWords>
concept WindowSums =
    requires(const NormalisedPlane& plane, const typename S::Weights& window, Words<kWords> row,
             Words<S::kCount> row_sums, std::array<typename S::Sum, S::kCount> sums) {
      { S::add_row(plane, window.weights[0], row, row_sums) } -> std::same_as<Words<S::kCount>>;
      { S::mean(plane, window, sums, 0) } -> std::same_as<uint32_t>;
    };

// blockIdx.z picks the plane.
template <int kWords, WindowSums<kWords> Sums>
__global__ void __launch_bounds__(kBlockThreads)
    shrink_words(const __grid_constant__ SmallRatioParams params) {
  // This is a copy, since a parameter that is indexed at run time would be fetched again at every
  // use.
  const NormalisedPlane plane = params.planes[blockIdx.z];
  const int valid = plane.out.row_bytes() - 4 * grid_x();
  int y = blockIdx.y * params.rows_per_thread;
  const int end = min(y + params.rows_per_thread, plane.out.height);
  if (valid <= 0 || y >= end) return grid_dependency_sync();
  const typename Sums::Weights window(plane, grid_x());

  const Footprint rows_covered = plane.y.footprint(y);
  const int row_length = rows_covered.source_length;
  const int output_length = plane.y.output_length();
  int rows_left = plane.y.footprint(end - 1).last - rows_covered.first + 1;
  // The part of the first source row that belongs to the thread above, and the weight that the
  // current output row still lacks.
  int skipped = rows_covered.begin - rows_covered.first * row_length;
  int missing = output_length;
  const uint8_t* from = plane.in.row(rows_covered.first) + 4 * window.first_word;
  uint8_t* to = plane.out.row(y) + 4 * grid_x();
  using Sum = Sums::Sum;
  std::array<Sum, Sums::kCount> sums{};

  grid_dependency_sync();
  for (; rows_left > 0; rows_left -= kRowsInFlight) {
    Words<kWords> rows[kRowsInFlight];
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r, from += plane.in.stride) {
      CUDAFX_UNROLL
      for (int w = 0; w < kWords; ++w) {
        if (r < rows_left) rows[r][w] = reinterpret_cast<const uint32_t*>(from)[w];
      }
    }
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r) {
      if (r >= rows_left) break;
      Words<Sums::kCount> row{};
      CUDAFX_UNROLL
      for (int d = window.kWeightBytes - 1; d >= 0; --d) {
        CUDAFX_UNROLL
        for (uint32_t& sum : row.word) sum <<= 8;
        row = Sums::add_row(plane, window.weights[d], rows[r], row);
      }
      const int length = row_length - skipped;
      const uint32_t taken = min(length, missing);
      skipped = 0;
      missing -= length;
      CUDAFX_UNROLL
      for (int s = 0; s < Sums::kCount; ++s) sums[s] += Sum{taken} * row[s];
      if (missing > 0) continue;

      const uint32_t word = Sums::mean(plane, window, sums, y++);
      if (valid >= 4) {
        *reinterpret_cast<uint32_t*>(to) = word;
      } else {
        store_unaligned_words<1>(to, {word}, valid);
      }
      to += plane.out.stride;
      const uint32_t left_over = -missing;
      CUDAFX_UNROLL
      for (int s = 0; s < Sums::kCount; ++s) sums[s] = Sum{left_over} * row[s];
      missing += output_length;
    }
  }
}

// The widest window that any word of the output needs.
int window_words(const PlaneParams& plane) {
  const int bytes = plane.in.texel_bytes;
  const int texels = ceil_div(4, bytes);
  const int length = texels * plane.x.output_length();
  const int source_length = plane.x.footprint(0).source_length;
  const int worst_start =
      source_length - std::gcd(bytes == 3 ? plane.x.output_length() : length, source_length);
  const int span = ceil_div(worst_start + length, source_length) * bytes;
  const bool starts_on_words = bytes == 4 || (bytes != 3 && worst_start == 0 && span % 4 == 0);
  return ceil_div(span + (starts_on_words ? 0 : bytes == 2 ? 2 : 3), 4);
}

bool is_supported(const PlaneParams& plane) {
  const auto is_word_aligned = [](const Plane& plane) {
    return (reinterpret_cast<uintptr_t>(plane.data) | plane.stride) % 4 == 0;
  };
  const bool grids_agree = plane.luma_channel == kNoChannel || plane.luma_x.is_twice(plane.x);
  return is_word_aligned(plane.in) && is_word_aligned(plane.out) && grids_agree &&
         plane.mask_channel == kNoChannel && plane.x.has_whole_footprints() &&
         plane.y.has_whole_footprints() && plane.in.size() != plane.out.size();
}

template <int kWords, Precision kPrecision = Precision::Narrow>
auto kernel_for(const PlaneParams& plane) {
  if (plane.weight_channel == 0)
    return shrink_words<kWords, PremultipliedSums<kWords, kPrecision, 0>>;
  if (plane.weight_channel == 3)
    return shrink_words<kWords, PremultipliedSums<kWords, kPrecision, 3>>;
  return plane.sample_bytes == 1 ? shrink_words<kWords, PlainSums<kWords, kPrecision, 1>>
                                 : shrink_words<kWords, PlainSums<kWords, kPrecision, 2>>;
}

}  // namespace

bool try_small_ratio(Gpu& gpu, std::span<const PlaneParams> planes) {
  SmallRatioParams params{};
  int window = 2;
  bool is_wide = false;
  int total_words = 0;
  Size extent;
  for (size_t p = 0; p < planes.size(); ++p) {
    const PlaneParams& plane = planes[p];
    if (!is_supported(plane) || plane.in.row_bytes() < 4 * kMaxWindowWords) return false;
    const uint32_t area = plane.x.output_length() * plane.y.output_length();
    const uint64_t full_weight = uint64_t{area} * (plane.weight_channel == kNoChannel ? 1 : 255);
    const bool fits = sums_fit_32_bits(plane);
    params.planes[p] = {plane, area, full_weight,
                        fits ? FixedDivisor(full_weight) : FixedDivisor()};
    is_wide |= !fits || plane.x.footprint(0).source_length > 255;
    window = max(window, window_words(plane));
    const int words = ceil_div(plane.out.row_bytes(), 4);
    extent = {max(extent.width, words), max(extent.height, plane.out.height)};
    total_words += words * plane.out.height;
  }
  if (window > kMaxWindowWords) return false;
  const TraceScope trace(gpu, "shrink by a small ratio");

  const int threads_per_multiprocessor =
      is_wide ? kWideThreadsPerMultiprocessor : kNarrowThreadsPerMultiprocessor;
  params.rows_per_thread =
      ceil_div(total_words, gpu.multiprocessors() * threads_per_multiprocessor);
  const PlaneParams& plane = planes.front();
  const auto kernel = is_wide       ? window <= 3 ? kernel_for<3, Precision::Wide>(plane)
                                                  : kernel_for<kMaxWindowWords, Precision::Wide>(plane)
                            : window == 2 ? kernel_for<2>(plane)
                      : window == 3 ? kernel_for<3>(plane)
                      : window == 4 ? kernel_for<4>(plane)
                                    : kernel_for<kMaxWindowWords>(plane);
  launch(gpu, kernel,
         Grid::covering({extent.width, ceil_div(extent.height, params.rows_per_thread)},
                        {kBlockThreads, 1}, planes.size()),
         params);
  return true;
}

}  // namespace cudafx::detail::area
