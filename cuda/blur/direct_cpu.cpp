// Short Gaussians on the CPU: down a strip narrow enough for its last rows, blurred across, to stay
// in the first-level cache.

#include <algorithm>

#include "blur/rows.h"

namespace cudafx {
namespace {

constexpr int kMaxReach = 16;  // beyond it, the coarse grid is faster
constexpr int kStripSamples = 384;

std::vector<float> both_sides(const Gaussian& gaussian) {
  const std::vector<float> taps = gaussian.taps();
  std::vector<float> weights(taps.rbegin(), taps.rend());
  weights.insert(weights.end(), taps.begin() + 1, taps.end());
  return weights;
}

void blur_band(const PlaneBlur& job, int begin, int end) {
  const std::vector<float> across = both_sides(job.x);
  const std::vector<float> down = both_sides(job.y);
  const int channels = job.in.texel_bytes / job.samples.bytes();
  const int strip_width = kStripSamples / channels;

  struct alignas(64) Row {
    std::array<float, kStripSamples> samples;
  };
  std::vector<float> decoded(kStripSamples + 2 * job.x.radius * channels);
  std::vector<const float*> shifted;
  shifted.reserve(across.size());
  for (size_t tap = 0; tap < across.size(); ++tap) shifted.push_back(&decoded[tap * channels]);
  std::vector<Row> rows(down.size() + 1);
  std::vector<float*> window;  // oldest first
  window.reserve(down.size());
  for (size_t tap = 0; tap < down.size(); ++tap) window.push_back(rows[tap].samples.data());
  float* result = rows.back().samples.data();

  for (int x = 0; x < job.in.width; x += strip_width) {
    const int width = lesser(strip_width, job.in.width - x);
    for (int y = begin - 2 * job.y.radius; y < end; ++y) {
      __builtin_prefetch(job.in.texel(x, clamp(y + job.y.radius + 4, 0, job.in.height - 1)));
      decode_with_borders(job.in, y + job.y.radius, job.samples, x - job.x.radius,
                          width + 2 * job.x.radius, decoded.data());
      std::ranges::rotate(window, window.begin() + 1);
      mix_rows(shifted, across.data(), width * channels, window.back());
      if (y < begin) continue;
      mix_rows(window, down.data(), width * channels, result);
      encode_row(result, job.samples, width * channels, job.out.texel(x, y));
    }
  }
}

}  // namespace

bool try_direct_blur(Cpu& cpu, const PlaneBlur& job) {
  const auto coarse_is_faster = [](const Gaussian& axis) {
    return axis.whole && axis.radius > kMaxReach;
  };
  if (coarse_is_faster(job.x) || coarse_is_faster(job.y)) return false;
  cpu.split_rows(job.out.size(), [&](int begin, int end) { blur_band(job, begin, end); });
  return true;
}

}  // namespace cudafx
