// Short Gaussians on the CPU: down a strip narrow enough for its last rows, blurred across, to stay
// in the cache. Bytes go through 16-bit fixed point, with twice the lanes of floats.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "blur/direct.h"
#include "blur/rows.h"
#include "core/lines.h"

namespace cudafx {
namespace {

constexpr int kMaxReach = 16;  // beyond it, the coarse grid is faster and fixed point too coarse
constexpr int kStripBytes = 1536;

template <class Lane>
auto weights_of(const std::array<std::vector<float>, 2>& taps) {
  if constexpr (std::is_same_v<Lane, float>) {
    return taps[0];
  } else {
    constexpr int kOne = 1 << 15;
    std::vector<FixedPair> weights(taps[0].size());
    for (size_t parity = 0; parity < 2; ++parity) {
      int sides = 0;
      for (size_t i = 1; i < weights.size(); ++i)
        sides += weights[i][parity] = static_cast<Fixed>(std::lround(taps[parity][i] * kOne));
      // The centre takes up the rounding, so that a flat picture stays flat.
      weights[0][parity] = static_cast<Fixed>(min(kOne - 2 * sides, kOne - 1));
    }
    return weights;
  }
}

// Floats run faster when rows are brought only as far as the second cache, and fixed point slower.
template <class Lane>
void prefetch_row(const Plane& plane, int x, int y, int width) {
  constexpr Cache kCache = std::is_same_v<Lane, float> ? Cache::Second : Cache::First;
  prefetch<kCache>(plane.texel(x, clamp(y, 0, plane.height - 1)), width * plane.texel_bytes);
}

// Mends the borders of a row that was decoded from texel `first` to `end`.
template <class Lane>
void interleave_borders(const PlaneBlur& job, int first, int end, Lane* row) {
  const auto repeat = [&](int x) {
    for (int byte = 0; byte < 2; ++byte) {
      const int source = job.interleaving.nearest(x, byte, job.in.width);
      row[2 * (x - first) + byte] = row[2 * (source - first) + byte];
    }
  };
  for (int x = first; x < 0; ++x) repeat(x);
  for (int x = job.in.width; x < end; ++x) repeat(x);
}

template <class Lane>
void blur_band(const Cpu& cpu, const PlaneBlur& job, int begin, int end) {
  constexpr int kStripSamples = kStripBytes / sizeof(Lane);
  static_assert(kStripBytes % kMixedBytes == 0);
  const auto across = weights_of<Lane>({job.taps_across(0), job.taps_across(1)});
  const auto down = weights_of<Lane>({job.y.taps(), job.y.taps()});
  const int reach = job.radius_across();
  Plane whole = job.in;  // with the V that an odd row ends in
  if (job.interleaving.exists()) whole.width = round_up(whole.width, 2);
  const int channels = job.in.texel_bytes / job.samples.bytes();
  const int strip_width = kStripSamples / channels;

  std::vector<Lane> decoded(kStripSamples + 2 * reach * channels);
  std::vector<const Lane*> shifted(2 * across.size() - 1);
  for (size_t tap = 0; tap < shifted.size(); ++tap) shifted[tap] = &decoded[tap * channels];
  std::vector<Lane*> window(2 * down.size() - 1);  // oldest first
  Lines<Lane> rows(window.size() + 1, kStripSamples);
  for (size_t tap = 0; tap < window.size(); ++tap) window[tap] = rows[tap];
  Lane* result = rows[window.size()];
  const auto mix_across = [&](int count, Lane* sum) {
    if constexpr (std::is_same_v<Lane, float>) {
      if (channels == 4 && try_mixing_pixels(decoded.data(), across, count, sum)) return;
    }
    mix_mirrored(shifted, across.data(), count, sum);
  };

  for (int x = 0; x < whole.width; x += strip_width) {
    const int width = min(strip_width, whole.width - x);
    for (int y = begin - 2 * job.y.radius; y < end; ++y) {
      cpu.throw_if_cancelled();
      // Rows are too far apart for the processor to see what comes next.
      prefetch_row<Lane>(job.in, x, y + job.y.radius + 4, min(width + reach, whole.width - x));
      prefetch_row<Lane>(job.out, x, y + 2, width);
      decode_with_borders(whole, y + job.y.radius, job.samples, x - reach, width + 2 * reach,
                          decoded.data());
      if (job.interleaving.exists())
        interleave_borders(job, x - reach, x + width + reach, decoded.data());
      std::ranges::rotate(window, window.begin() + 1);
      mix_across(width * channels, window.back());
      if (y < begin) continue;
      mix_mirrored(window, down.data(), width * channels, result);
      encode_row(result, job.samples, width * channels, job.out.texel(x, y));
    }
  }
}

// Whether weighting by alpha makes any difference. It is asked of the whole plane, so that the
// answer doesn't depend on how threads share out the rows.
bool has_transparency(Cpu& cpu, const PlaneBlur& job) {
  std::atomic<bool> found = false;
  cpu.for_each_row(job.in.size(), [&](int y) {
    if (!found && !is_opaque(job.in.row(y), job.samples, job.in.width)) found = true;
  });
  return found;
}

}  // namespace

bool suits_direct_blur(Cpu& /*cpu*/, const PlaneBlur& job, std::span<const PlaneBlur> /*frame*/) {
  if (job.interleaving.exists()) return job.radius() <= kMaxReach;
  const auto coarse_is_faster = [](const Gaussian& axis) {
    return axis.whole && axis.radius > kMaxReach;
  };
  return !coarse_is_faster(job.x) && !coarse_is_faster(job.y);
}

void blur_directly(Cpu& cpu, std::span<const PlaneBlur> jobs) {
  for (const PlaneBlur& job : jobs) {
    const SampleKind kind = job.samples.kind;
    const bool in_fixed_point = job.radius() <= kMaxReach &&
                                (kind == SampleKind::Bytes ||
                                 (kind == SampleKind::Weighted && !has_transparency(cpu, job)));
    const TraceScope trace(cpu,
                           in_fixed_point ? "direct blur in fixed point" : "direct blur in floats");
    const auto band = in_fixed_point ? blur_band<Fixed> : blur_band<float>;
    cpu.split_rows(job.out.size(), [&](int begin, int end) { band(cpu, job, begin, end); });
  }
}

}  // namespace cudafx
