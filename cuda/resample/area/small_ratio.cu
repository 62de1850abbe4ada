// The everyday ratios, in registers and with all planes in one launch.
//
// A thread makes one word of each of several output rows. Its sources lie in a window of a few
// aligned words, so it first writes down what each byte of that window weighs in each of its
// samples. From then on a row is only dot products, the same in every format.
//
// Sizes with no large common factor are "fine": their weights take two bytes, and their sums 64
// bits.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"

namespace cudafx {
namespace {

constexpr int kThreads = 128;
constexpr int kWave = 1024;  // threads, on each multiprocessor
constexpr int kRowsInFlight = 4;

struct Part : Shrinking {
  uint32_t area;
  uint64_t full_weight;  // the area, times 255 with alpha weighting
  FixedDivisor by_full_weight;

  __device__ uint32_t mean(uint32_t sum) const {
    return by_full_weight.floor(sum + static_cast<uint32_t>(full_weight) / 2);
  }
  __device__ uint32_t mean(uint64_t sum) const { return Divisor(full_weight).divide(sum); }
};

struct Planes {
  Part planes[kMaxPlanes];
  int rows_per_thread;
};

template <int kWords, int kSampleBytes, bool kFine>
struct Window {
  static constexpr int kSamples = 4 / kSampleBytes;
  static constexpr int kDigits = kFine ? 2 : 1;
  using Digits = uint32_t[kSamples][kWords];  // a byte for each source sample in a word
  using Sum = std::conditional_t<kFine, uint64_t, uint32_t>;

  int first_word;
  Digits weights[kDigits];

  __device__ __forceinline__ Window(const Shrinking& job, int output_word) : weights{} {
    const int channels = job.in.texel_bytes / kSampleBytes;
    Footprint footprints[kSamples];
    int steps[kSamples];  // from one source sample to the next
    int firsts[kSamples];
    int lowest = INT32_MAX;
    CUDAFX_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      const int sample = min(output_word * kSamples + s, job.out.width * channels - 1);
      const bool packed_luma = s % 2 == job.first_luma;
      steps[s] = packed_luma ? 2 : channels;
      const int x = steps[s] == 3 ? sample / 3 : sample >> steps[s] / 2;
      footprints[s] = packed_luma ? job.luma_x.footprint(x) : job.x.footprint(x);
      firsts[s] = sample + (footprints[s].first - x) * steps[s];
      lowest = min(lowest, firsts[s]);
    }
    first_word = min(lowest / kSamples, ceil_div(job.in.row_bytes(), 4) - kWords);
    CUDAFX_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      const Footprint& across = footprints[s];
      uint32_t at = firsts[s] - first_word * kSamples;
#pragma unroll 1
      for (int x = across.first; x <= across.last; ++x, at += steps[s]) {
        CUDAFX_UNROLL
        for (int d = 0; d < kDigits; ++d) {
          const uint32_t digit = byte_of(across.weight(x), d) << 8 * (at % kSamples);
          CUDAFX_UNROLL
          for (int w = 0; w < kWords; ++w) weights[d][s][w] |= at / kSamples == w ? digit : 0;
        }
      }
    }
  }
};

template <int kWords, bool kFine, int kSampleBytes>
struct PlainSums {
  using Weights = Window<kWords, kSampleBytes, kFine>;
  using Sum = Weights::Sum;
  static constexpr int kCount = Weights::kSamples;

  static __device__ __forceinline__ Words<kCount> across(const Shrinking& job,
                                                         const Weights::Digits& weights,
                                                         const Words<kWords>& row,
                                                         Words<kCount> sums) {
    CUDAFX_UNROLL
    for (int w = 0; w < kWords; ++w) {
      const uint32_t shorts = row[w] >> job.sample_shift & (0xFFFFU >> job.sample_shift) * 0x10001;
      CUDAFX_UNROLL
      for (int s = 0; s < kCount; ++s) {
        sums[s] = kSampleBytes == 1 ? __dp4a(row[w], weights[s][w], sums[s])
                                    : __dp2a_lo(shorts, weights[s][w], sums[s]);
      }
    }
    return sums;
  }

  static __device__ __forceinline__ uint32_t mean(const Part& job, const Weights& /*window*/,
                                                  const std::array<Sum, kCount>& sums, int /*y*/) {
    const auto sample = [&](int s) { return job.mean(sums[s]); };
    if constexpr (kSampleBytes == 1) {
      return pack_bytes(sample(0), sample(1), sample(2), sample(3));
    } else {
      return pack_shorts(sample(0), sample(1)) << job.sample_shift;
    }
  }
};

template <int kWords, bool kFine, int kAlpha>
struct WeightedSums {
  using Weights = Window<kWords, 1, kFine>;
  using Sum = Weights::Sum;
  static constexpr int kCount = 4;

  static __device__ __forceinline__ Words<4> across(const Shrinking& /*job*/,
                                                    const Weights::Digits& weights,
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

  static __device__ __forceinline__ uint32_t mean(const Part& job, const Weights& window,
                                                  std::array<Sum, 4> sums, int y) {
    const Sum area = job.area;
    const Sum alpha = sums[kAlpha];
    if (alpha == static_cast<Sum>(job.full_weight)) {
      const auto opaque = [&](int c) { return c == kAlpha ? 255 : job.mean(sums[c]); };
      return pack_bytes(opaque(0), opaque(1), opaque(2), opaque(3));
    }
    if (alpha == 0) {
      // Nothing to weigh by: the rows are read again, for their plain mean.
      const Footprint down = job.y.footprint(y);
#pragma unroll 1
      for (int source = down.first; source <= down.last; ++source) {
        const auto* row = reinterpret_cast<const uint32_t*>(job.in.row(source)) + window.first_word;
        CUDAFX_UNROLL
        for (int w = 0; w < kWords; ++w) {
          uint32_t weight = byte_of(window.weights[0][kAlpha][w], kAlpha);
          if constexpr (kFine) weight += byte_of(window.weights[1][kAlpha][w], kAlpha) << 8;
          CUDAFX_UNROLL
          for (int c = 0; c < 4; ++c)
            sums[c] += Sum{weight * down.weight(source)} * byte_of(row[w], c);
        }
      }
    }
    const Divisor<Sum> by_area(area);
    const Divisor<Sum> by_weight(alpha == 0 ? area : alpha);
    const auto sample = [&](int c) { return (c == kAlpha ? by_area : by_weight).divide(sums[c]); };
    return pack_bytes(sample(0), sample(1), sample(2), sample(3));
  }
};

// Windows of up to four words just fit 64 registers, which leaves room for a whole wave.
template <int kWords, class Sums>
__global__ void __launch_bounds__(kThreads) shrink_words(const __grid_constant__ Planes all) {
  // A copy, since a parameter indexed at run time would be fetched again at every use.
  const Part job = all.planes[blockIdx.z];
  const int valid = job.out.row_bytes() - 4 * grid_x();
  int y = blockIdx.y * all.rows_per_thread;
  const int end = min(y + all.rows_per_thread, job.out.height);
  if (valid <= 0 || y >= end) return grid_dependency_sync();
  const typename Sums::Weights window(job, grid_x());

  const Footprint down = job.y.footprint(y);
  const int row_length = down.source_length;
  const int output_length = job.y.output_length();
  int rows_left = job.y.footprint(end - 1).last - down.first + 1;
  int skipped =
      down.begin - down.first * row_length;  // of the first row, which is the thread's above
  int missing = output_length;               // of the output row under way
  const uint8_t* from = job.in.row(down.first) + 4 * window.first_word;
  uint8_t* to = job.out.row(y) + 4 * grid_x();
  using Sum = Sums::Sum;
  std::array<Sum, Sums::kCount> sums{};

  grid_dependency_sync();
  for (; rows_left > 0; rows_left -= kRowsInFlight) {
    Words<kWords> rows[kRowsInFlight];
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r, from += job.in.stride) {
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
      for (int d = window.kDigits - 1; d >= 0; --d) {
        CUDAFX_UNROLL
        for (uint32_t& sum : row.word) sum <<= 8;
        row = Sums::across(job, window.weights[d], rows[r], row);
      }
      const int length = row_length - skipped;
      const uint32_t taken = min(length, missing);
      skipped = 0;
      missing -= length;
      CUDAFX_UNROLL
      for (int s = 0; s < Sums::kCount; ++s) sums[s] += Sum{taken} * row[s];
      if (missing > 0) continue;

      const uint32_t word = Sums::mean(job, window, sums, y++);
      if (valid >= 4) {
        *reinterpret_cast<uint32_t*>(to) = word;
      } else {
        store_unaligned_words<1>(to, {word}, valid);
      }
      to += job.out.stride;
      const uint32_t left_over = -missing;
      CUDAFX_UNROLL
      for (int s = 0; s < Sums::kCount; ++s) sums[s] = Sum{left_over} * row[s];
      missing += output_length;
    }
  }
}

// The widest window that any word of the output needs.
int window_words(const Shrinking& job) {
  const int bytes = job.in.texel_bytes;
  const int texels = ceil_div(4, bytes);  // of the output, in a word
  const int length = texels * job.x.output_length();
  const int source_length = job.x.footprint(0).source_length;
  const int worst_start =
      source_length - std::gcd(bytes == 3 ? job.x.output_length() : length, source_length);
  const int span = ceil_div(worst_start + length, source_length) * bytes;
  const bool starts_on_words = bytes == 4 || (bytes != 3 && worst_start == 0 && span % 4 == 0);
  return ceil_div(span + (starts_on_words ? 0 : bytes == 2 ? 2 : 3), 4);
}

bool suits(const Shrinking& job) {
  const auto on_words = [](const Plane& plane) {
    return (reinterpret_cast<uintptr_t>(plane.data) | plane.stride) % 4 == 0;
  };
  const bool grids_agree = job.first_luma == kNoChannel || job.luma_x.is_twice(job.x);
  return on_words(job.in) && on_words(job.out) && grids_agree && job.masking_alpha == kNoChannel &&
         job.x.is_whole() && job.y.is_whole() && job.in.size() != job.out.size();
}

template <int kWords, bool kFine = false>
auto kernel_for(const Shrinking& job) {
  if (job.weighting_alpha == 0) return shrink_words<kWords, WeightedSums<kWords, kFine, 0>>;
  if (job.weighting_alpha == 3) return shrink_words<kWords, WeightedSums<kWords, kFine, 3>>;
  return job.sample_bytes == 1 ? shrink_words<kWords, PlainSums<kWords, kFine, 1>>
                               : shrink_words<kWords, PlainSums<kWords, kFine, 2>>;
}

}  // namespace

bool try_small_ratio(Gpu& gpu, std::span<const Shrinking> planes) {
  constexpr int kWidestWindow = 6;
  Planes all{};
  int window = 2;
  bool is_fine = false;
  int words_in_all = 0;
  Size extent;
  for (size_t p = 0; p < planes.size(); ++p) {
    const Shrinking& job = planes[p];
    if (!suits(job) || job.in.row_bytes() < 4 * kWidestWindow) return false;
    const uint32_t area = job.x.output_length() * job.y.output_length();
    const uint64_t full_weight = uint64_t{area} * (job.weighting_alpha == kNoChannel ? 1 : 255);
    const bool fits = sums_fit_32_bits(job);
    all.planes[p] = {job, area, full_weight, fits ? FixedDivisor(full_weight) : FixedDivisor()};
    is_fine |= !fits || job.x.footprint(0).source_length > 255;
    window = max(window, window_words(job));
    const int words = ceil_div(job.out.row_bytes(), 4);
    extent = {max(extent.width, words), max(extent.height, job.out.height)};
    words_in_all += words * job.out.height;
  }
  if (window > kWidestWindow) return false;
  const TraceScope trace(gpu, "shrink by a small ratio");

  // As few threads as fill the chip once, since each has its window to set up.
  // Fine ones take more registers, and fill it twice.
  const int threads_per_multiprocessor = is_fine ? 2 * (kWave - kThreads) : kWave;
  all.rows_per_thread = ceil_div(words_in_all, gpu.multiprocessors() * threads_per_multiprocessor);
  const Shrinking& job = planes.front();
  const auto kernel =
      is_fine       ? window <= 3 ? kernel_for<3, true>(job) : kernel_for<kWidestWindow, true>(job)
            : window == 2 ? kernel_for<2>(job)
      : window == 3 ? kernel_for<3>(job)
      : window == 4 ? kernel_for<4>(job)
                    : kernel_for<kWidestWindow>(job);
  launch(gpu, kernel,
         Grid::covering({extent.width, ceil_div(extent.height, all.rows_per_thread)}, {kThreads, 1},
                        planes.size()),
         all);
  return true;
}

}  // namespace cudafx
