// Short Gaussians on the CPU: down a strip narrow enough for its last rows, blurred across, to stay
// in the cache. Bytes go through 16-bit fixed point, with twice the lanes of floats.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "blur/rows.h"

namespace cudafx {
namespace {

constexpr int kMaxReach = 16;  // beyond it, the coarse grid is faster and fixed point too coarse
constexpr int kStripBytes = 1536;

template <class Lane>
std::vector<Lane> weights_of(const Gaussian& gaussian) {
  std::vector<float> taps = gaussian.taps();
  if constexpr (std::is_same_v<Lane, float>) {
    return taps;
  } else {
    constexpr int kOne = 1 << 15;
    std::vector<Fixed> weights(taps.size());
    for (size_t i = 1; i < taps.size(); ++i)
      weights[i] = static_cast<Fixed>(std::lround(taps[i] * kOne));
    // The centre takes up the rounding, so that a flat picture stays flat.
    const int sides = 2 * std::accumulate(weights.begin(), weights.end(), 0);
    weights[0] = static_cast<Fixed>(lesser(kOne - sides, kOne - 1));
    return weights;
  }
}

void prefetch(const Plane& plane, int x, int y, int width) {
  const uint8_t* first = plane.texel(x, clamp(y, 0, plane.height - 1));
  for (int i = 0; i < width * plane.texel_bytes; i += 64) __builtin_prefetch(first + i);
}

template <class Lane>
void blur_band(const Cpu& cpu, const PlaneBlur& job, int begin, int end) {
  constexpr int kStripSamples = kStripBytes / sizeof(Lane);
  static_assert(kStripBytes % kMixedBytes == 0);
  const std::vector<Lane> across = weights_of<Lane>(job.x);
  const std::vector<Lane> down = weights_of<Lane>(job.y);
  const int channels = job.in.texel_bytes / job.samples.bytes();
  const int strip_width = kStripSamples / channels;

  struct alignas(64) Row {
    std::array<Lane, kStripSamples> samples;
  };
  std::vector<Lane> decoded(kStripSamples + 2 * job.x.radius * channels);
  std::vector<const Lane*> shifted(2 * across.size() - 1);
  for (size_t tap = 0; tap < shifted.size(); ++tap) shifted[tap] = &decoded[tap * channels];
  std::vector<Lane*> window(2 * down.size() - 1);  // oldest first
  std::vector<Row> rows(window.size() + 1);
  for (size_t tap = 0; tap < window.size(); ++tap) window[tap] = rows[tap].samples.data();
  Lane* result = rows.back().samples.data();

  for (int x = 0; x < job.in.width; x += strip_width) {
    const int width = lesser(strip_width, job.in.width - x);
    for (int y = begin - 2 * job.y.radius; y < end; ++y) {
      cpu.throw_if_cancelled();
      // Rows are too far apart for the processor to see what comes next.
      prefetch(job.in, x, y + job.y.radius + 2, width);
      prefetch(job.out, x, y + 1, width);
      decode_with_borders(job.in, y + job.y.radius, job.samples, x - job.x.radius,
                          width + 2 * job.x.radius, decoded.data());
      std::ranges::rotate(window, window.begin() + 1);
      mix_mirrored(shifted, across.data(), width * channels, window.back());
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

bool try_direct_blur(Cpu& cpu, const PlaneBlur& job) {
  const auto coarse_is_faster = [](const Gaussian& axis) {
    return axis.whole && axis.radius > kMaxReach;
  };
  if (coarse_is_faster(job.x) || coarse_is_faster(job.y)) return false;
  const SampleKind kind = job.samples.kind;
  const bool in_fixed_point =
      greater(job.x.radius, job.y.radius) <= kMaxReach &&
      (kind == SampleKind::Bytes || (kind == SampleKind::Weighted && !has_transparency(cpu, job)));
  const TraceScope trace(cpu,
                         in_fixed_point ? "direct blur in fixed point" : "direct blur in floats");
  const auto band = in_fixed_point ? blur_band<Fixed> : blur_band<float>;
  cpu.split_rows(job.out.size(), [&](int begin, int end) { band(cpu, job, begin, end); });
  return true;
}

}  // namespace cudafx
