// The direct blur on the CPU. Each thread walks down strips of its rows. A strip is narrow enough
// that the horizontally filtered rows under the vertical filter stay in the cache. Bytes are
// filtered in 16-bit fixed point, which has twice as many vector lanes as float.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "blur/direct.h"
#include "blur/rows.h"
#include "blur/tuning.h"
#include "core/lines.h"

namespace cudafx::detail::blur {
namespace {

// `taps` are for the even samples of a row and for the odd. They differ only in fixed point.
template <class Value>
auto quantised_weights(const std::array<std::vector<float>, 2>& taps) {
  if constexpr (std::is_same_v<Value, float>) {
    return taps[0];
  } else {
    constexpr int kOne = 1 << 15;
    std::vector<FixedPair> weights(taps[0].size());
    for (size_t parity = 0; parity < 2; ++parity) {
      int sides = 0;
      for (size_t i = 1; i < weights.size(); ++i)
        sides += weights[i][parity] = static_cast<Fixed>(std::lround(taps[parity][i] * kOne));
      // The centre tap absorbs the rounding errors, so that a flat picture stays flat.
      weights[0][parity] = static_cast<Fixed>(min(kOne - 2 * sides, kOne - 1));
    }
    return weights;
  }
}

// The float loops run faster with rows prefetched only into L2, and the fixed-point ones into L1.
template <class Value>
void prefetch_row(const Plane& plane, int x, int y, int width) {
  constexpr Cache kCache = std::is_same_v<Value, float> ? Cache::Second : Cache::First;
  prefetch<kCache>(plane.texel(x, clamp(y, 0, plane.height - 1)), width * plane.texel_bytes);
}

// Beyond the borders of packed 4:2:2, U and V must go on alternating. `row` holds the texels from
// `first` to `end`.
template <class Value>
void replicate_packed_borders(const PlaneBlur& plane, int first, int end, Value* row) {
  const auto replicate = [&](int x) {
    for (int byte = 0; byte < 2; ++byte) {
      const int source = plane.packed_chroma.clamped_column(x, byte, plane.in.width);
      row[2 * (x - first) + byte] = row[2 * (source - first) + byte];
    }
  };
  for (int x = first; x < 0; ++x) replicate(x);
  for (int x = plane.in.width; x < end; ++x) replicate(x);
}

template <class Value>
void blur_rows(const Cpu& cpu, const PlaneBlur& plane, int begin, int end) {
  constexpr int kStripSamples = tuning::kCpuStripBytes / sizeof(Value);
  static_assert(tuning::kCpuStripBytes % kRowGranule == 0);
  const auto horizontal =
      quantised_weights<Value>({plane.horizontal_taps(0), plane.horizontal_taps(1)});
  const auto vertical = quantised_weights<Value>({plane.y.taps(), plane.y.taps()});
  const int radius = plane.horizontal_radius();
  Plane padded = plane.in;  // an odd row of packed 4:2:2 goes on to its last V sample
  if (plane.packed_chroma.exists()) padded.width = round_up(padded.width, 2);
  const int channels = plane.in.texel_bytes / plane.coding.bytes();
  const int strip_width = kStripSamples / channels;

  std::vector<Value> decoded(kStripSamples + 2 * radius * channels);
  std::vector<const Value*> shifted(2 * horizontal.size() - 1);
  for (size_t tap = 0; tap < shifted.size(); ++tap) shifted[tap] = &decoded[tap * channels];
  std::vector<Value*> window(2 * vertical.size() - 1);  // the rows under the filter, oldest first
  Lines<Value> rows(window.size() + 1, kStripSamples);
  for (size_t tap = 0; tap < window.size(); ++tap) window[tap] = rows[tap];
  Value* result = rows[window.size()];
  const auto filter_horizontally = [&](int count, Value* sum) {
    if constexpr (std::is_same_v<Value, float>) {
      if (channels == 4 && try_convolve_pixels(decoded.data(), horizontal, count, sum)) return;
    }
    convolve_symmetric(shifted, horizontal.data(), count, sum);
  };

  for (int x = 0; x < padded.width; x += strip_width) {
    const int width = min(strip_width, padded.width - x);
    for (int y = begin - 2 * plane.y.radius; y < end; ++y) {
      cpu.throw_if_cancelled();
      // The rows of a strip are too far apart for the hardware prefetcher.
      prefetch_row<Value>(plane.in, x, y + plane.y.radius + tuning::kCpuInputPrefetchRows,
                          min(width + radius, padded.width - x));
      prefetch_row<Value>(plane.out, x, y + tuning::kCpuOutputPrefetchRows, width);
      decode_with_borders(padded, y + plane.y.radius, plane.coding, x - radius, width + 2 * radius,
                          decoded.data());
      if (plane.packed_chroma.exists())
        replicate_packed_borders(plane, x - radius, x + width + radius, decoded.data());
      std::ranges::rotate(window, window.begin() + 1);
      filter_horizontally(width * channels, window.back());
      if (y < begin) continue;
      convolve_symmetric(window, vertical.data(), width * channels, result);
      encode_row(result, plane.coding, width * channels, plane.out.texel(x, y));
    }
  }
}

// An opaque plane needs no premultiplication. The whole plane decides, so that the result doesn't
// depend on how the rows are divided among threads.
bool has_transparency(Cpu& cpu, const PlaneBlur& plane) {
  std::atomic<bool> found = false;
  cpu.for_each_row(plane.in.size(), [&](int y) {
    if (!found && !is_opaque(plane.in.row(y), plane.coding, plane.in.width)) found = true;
  });
  return found;
}

}  // namespace

bool prefers_direct_blur(Cpu& /*cpu*/, const PlaneBlur& plane,
                         std::span<const PlaneBlur> /*frame*/) {
  if (plane.packed_chroma.exists()) return plane.radius() <= tuning::kCpuMaxDirectRadius;
  const auto coarse_is_faster = [](const Gaussian& axis) {
    return axis.is_complete && axis.radius > tuning::kCpuMaxDirectRadius;
  };
  return !coarse_is_faster(plane.x) && !coarse_is_faster(plane.y);
}

void blur_directly(Cpu& cpu, std::span<const PlaneBlur> planes) {
  for (const PlaneBlur& plane : planes) {
    const SampleKind kind = plane.coding.kind;
    const bool in_fixed_point = plane.radius() <= tuning::kCpuMaxDirectRadius &&
                                (kind == SampleKind::U8 || (kind == SampleKind::Premultiplied &&
                                                            !has_transparency(cpu, plane)));
    const TraceScope trace(cpu,
                           in_fixed_point ? "direct blur in fixed point" : "direct blur in floats");
    const auto blur_slice = in_fixed_point ? blur_rows<Fixed> : blur_rows<float>;
    cpu.split_rows(plane.out.size(),
                   [&](int begin, int end) { blur_slice(cpu, plane, begin, end); });
  }
}

}  // namespace cudafx::detail::blur
