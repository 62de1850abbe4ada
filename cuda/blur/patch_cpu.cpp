// Patches on the CPU: the three steps of the coarse blur, and loops for the other effects.

#include <algorithm>
#include <cmath>

#include "blur/effects.h"
#include "blur/rows.h"
#include "blur/tuning.h"
#include "core/lines.h"

namespace cudafx::detail::blur {
namespace {

// The weights of the 4 * spacing texels around a grid point.
std::vector<float> downsampling_weights(int spacing) {
  std::vector<float> weights(4 * static_cast<size_t>(spacing));
  for (int phase = 0; phase < spacing; ++phase) {
    for (int i = 0; i < 4; ++i) {
      weights[(3 - i) * spacing + phase] =
          spline_weights(phase, spacing)[i] / static_cast<float>(spacing);
    }
  }
  return weights;
}

std::vector<float> smoothing_weights(const CoarseAxis& axis) {
  std::vector<float> weights;
  for (int d = -axis.radius; d <= axis.radius; ++d) {
    weights.push_back(axis.centre_tap * std::exp(-axis.falloff * static_cast<float>(d * d)));
  }
  return weights;
}

// Filters `taps` adjacent texels into one. The compiler vectorises it across the channels.
template <int kChannels>
void convolve_texel(const float* from, const float* weights, int taps, float* to) {
  std::array<float, kChannels> sum{};
  for (int tap = 0; tap < taps; ++tap, from += kChannels) {
    for (int c = 0; c < kChannels; ++c) sum[c] += weights[tap] * from[c];
  }
  std::ranges::copy(sum, to);
}

// The steps of one patch. Each makes rows `begin` to `end` of its output, so threads can share it.
template <int kChannels>
class CoarseBlur {
 public:
  CoarseBlur(const Cpu& cpu, const Patch& patch) : cpu_(cpu), patch_(patch) {}

  // Filters vertically first, so that the slower horizontal filter sees only the grid's rows.
  void downsample(int begin, int end) const {
    const CoarseAxis& x = patch_.x;
    const int spacing = patch_.y.spacing;
    const std::vector<float> horizontal = downsampling_weights(x.spacing);
    const std::vector<float> vertical = downsampling_weights(spacing);
    const int texels = (x.downsampled.count + 3) * x.spacing;
    const int samples = texels * kChannels;

    // Each round decodes `spacing` rows, which stay in the cache, and adds them to the running sums
    // of the four grid rows whose splines cover them. That completes one of the four.
    Lines<float> rows(spacing + 4, samples);
    std::vector<const float*> terms(spacing + 1);
    for (int i = 0; i < spacing; ++i) terms[i] = rows[i];
    std::vector<float> weights(spacing + 1, 1);
    const auto sums_of = [&](int point) { return rows[spacing + point % 4]; };

    for (int point = begin - 3; point < end; ++point) {
      cpu_.throw_if_cancelled();
      for (int i = 0; i < spacing; ++i) {
        decode_with_borders(patch_.in, (patch_.y.downsampled.first + point + 1) * spacing + i,
                            patch_.coding, (x.downsampled.first - 2) * x.spacing, texels, rows[i]);
      }
      for (int target = max(point, begin); target < min(point + 4, end); ++target) {
        const ptrdiff_t rounds_done = point + 3 - target;
        std::copy_n(vertical.begin() + rounds_done * spacing, spacing, weights.begin());
        terms.back() = sums_of(target);
        convolve_rows(std::span(terms).first(rounds_done > 0 ? spacing + 1 : spacing),
                      weights.data(), samples, sums_of(target));
      }
      if (point < begin) continue;
      const float* columns = sums_of(point);
      for (ptrdiff_t i = 0; i < x.downsampled.count; ++i) {
        convolve_texel<kChannels>(columns + i * x.spacing * kChannels, horizontal.data(),
                                  4 * x.spacing, patch_.row(kDownsampled, point) + i * kChannels);
      }
    }
  }

  void smooth(int begin, int end) const {
    const CoarseAxis& x = patch_.x;
    const CoarseAxis& y = patch_.y;
    const std::vector<float> horizontal = smoothing_weights(x);
    const std::vector<float> vertical = smoothing_weights(y);
    const Interval padded{x.smoothed.first - x.radius, x.smoothed.count + 2 * x.radius};
    std::vector<float> line(static_cast<size_t>(padded.count) * kChannels);
    const auto point = [&](int i) {
      return &line[static_cast<size_t>(i - padded.first) * kChannels];
    };
    std::vector<const float*> shifted(horizontal.size());
    for (int i = 0; i <= 2 * x.radius; ++i) shifted[i] = point(padded.first + i);
    std::vector<const float*> rows(vertical.size());

    for (int row = begin; row < end; ++row) {
      cpu_.throw_if_cancelled();
      const int top = y.smoothed.first + row - y.radius - y.downsampled.first;
      for (int i = 0; i <= 2 * y.radius; ++i)
        rows[i] = patch_.row(kDownsampled, clamp(top + i, 0, y.downsampled.count - 1));
      convolve_rows(rows, vertical.data(), x.downsampled.count * kChannels,
                    point(x.downsampled.first));
      for (int i = padded.first; i < x.downsampled.first; ++i)
        std::copy_n(point(x.downsampled.first), kChannels, point(i));
      for (int i = x.downsampled.end(); i < padded.end(); ++i)
        std::copy_n(point(x.downsampled.end() - 1), kChannels, point(i));
      convolve_rows(shifted, horizontal.data(), x.smoothed.count * kChannels,
                    patch_.row(kSmoothed, row));
    }
  }

  // Keeps a window of the four grid rows around the output row, each upsampled horizontally.
  void upsample(int begin, int end) const {
    const Rect& area = patch_.area;
    const int spacing = patch_.y.spacing;
    const int samples = area.width * kChannels;
    Lines<float> rows(5, samples);
    std::array<float*, 4> window{};
    for (size_t i = 0; i < 4; ++i) window[i] = rows[i];
    float* result = rows[4];
    std::vector<uint8_t> encoded(static_cast<size_t>(area.width) * patch_.out.texel_bytes);

    int next_point = (area.y + begin) / spacing - 1;
    for (int y = area.y + begin; y < area.y + end; ++y) {
      cpu_.throw_if_cancelled();
      for (; next_point <= y / spacing + 2; ++next_point) {
        std::ranges::rotate(window, window.begin() + 1);
        upsample_horizontally(patch_.row(kSmoothed, next_point - patch_.y.smoothed.first),
                              window.back());
      }
      convolve_rows(window, spline_weights(y % spacing, spacing).data(), samples, result);
      const bool masked = !patch_.mask.allows_all() || patch_.coding.preserved_bits != 0;
      encode_row(result, patch_.coding, samples,
                 masked ? encoded.data() : patch_.out.texel(area.x, y));
      if (masked) copy_through_mask(encoded.data(), y);
    }
  }

 private:
  void upsample_horizontally(const float* points, float* to) const {
    const int spacing = patch_.x.spacing;
    std::array<Float4, kMaxGridSpacing> weights{};
    for (int phase = 0; phase < spacing; ++phase) weights[phase] = spline_weights(phase, spacing);
    int phase = patch_.area.x % spacing;
    for (int x = 0; x < patch_.area.width; ++x, to += kChannels) {
      convolve_texel<kChannels>(points, weights[phase].data(), 4, to);
      if (++phase < spacing) continue;
      phase = 0;
      points += kChannels;
    }
  }

  void copy_through_mask(const uint8_t* row, int y) const {
    const Rect& area = patch_.area;
    const int bytes = patch_.out.texel_bytes;
    patch_.mask.for_each_run(y, area.x, area.right(), [&](int begin, int end) {
      const uint8_t* from = row + ptrdiff_t{begin - area.x} * bytes;
      if (patch_.coding.preserved_bits == 0) {
        std::copy_n(from, (end - begin) * bytes, patch_.out.texel(begin, y));
        return;
      }
      for (int x = begin; x < end; ++x, from += bytes)
        patch_.write_texel(x, y, read_bytes(from, bytes));
    });
  }

  const Cpu& cpu_;
  const Patch& patch_;
};

// Calls `work(patch, blur)` with a CoarseBlur of each patch.
template <class Work>
void for_each_blur(const Cpu& cpu, const PatchBatch& batch, const Work& work) {
  for (const Patch& patch : batch.patches) {
    if (patch.channels == 1) work(patch, CoarseBlur<1>(cpu, patch));
    if (patch.channels == 2) work(patch, CoarseBlur<2>(cpu, patch));
    if (patch.channels == 3) work(patch, CoarseBlur<3>(cpu, patch));
    if (patch.channels == 4) work(patch, CoarseBlur<4>(cpu, patch));
  }
}

template <PointwiseStep Step>
void run_step(Cpu& cpu, const Patch& patch, const Step& step) {
  cpu.for_each(step.extent(patch), [&](int x, int y) { step(patch, x, y); });
}

template <class Writer>
void run_step(Cpu& cpu, const Patch& patch, const WriteRuns<Writer>& step) {
  cpu.for_each_row(patch.area.size(), [=](int y) { step(patch, 0, y, patch.area.width); });
}

}  // namespace

void run_batch(Cpu& cpu, const PatchBatch& batch) {
  if (batch.effect != Effect::Blur) {
    return for_each_pointwise_step<32>(batch, [&](const auto& step) {
      for (const Patch& patch : batch.patches) run_step(cpu, patch, step);
    });
  }
  for_each_blur(cpu, batch, [&](const Patch& patch, const auto& blur) {
    const int row_cost = patch.pitch * patch.x.spacing * patch.y.spacing;
    cpu.split_rows({row_cost, patch.y.downsampled.count},
                   [&](int begin, int end) { blur.downsample(begin, end); });
    cpu.split_rows({patch.pitch, patch.y.smoothed.count},
                   [&](int begin, int end) { blur.smooth(begin, end); });
  });
  for_each_blur(cpu, batch, [&](const Patch& patch, const auto& blur) {
    cpu.split_rows(patch.area.size(), [&](int begin, int end) { blur.upsample(begin, end); });
  });
}

}  // namespace cudafx::detail::blur
