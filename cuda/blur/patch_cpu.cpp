#include <algorithm>
#include <cmath>

#include "blur/effects.h"
#include "blur/rows.h"
#include "core/lines.h"

namespace cudafx {
namespace {

// What a cell takes from each of the 4 * step texels around it.
std::vector<float> reducing_weights(int step) {
  std::vector<float> weights(4 * static_cast<size_t>(step));
  for (int phase = 0; phase < step; ++phase) {
    for (int i = 0; i < 4; ++i) {
      weights[(3 - i) * step + phase] = spline_weights(phase, step)[i] / static_cast<float>(step);
    }
  }
  return weights;
}

std::vector<float> smoothing_weights(const CoarseAxis& axis) {
  std::vector<float> weights;
  for (int d = -axis.radius; d <= axis.radius; ++d) {
    weights.push_back(axis.centre * std::exp(-axis.falloff * static_cast<float>(d * d)));
  }
  return weights;
}

// One texel from `taps` in a row. With the channel count known, the compiler vectorises it.
template <int kChannels>
void mix_texels(const float* from, const float* weights, int taps, float* to) {
  std::array<float, kChannels> sum{};
  for (int tap = 0; tap < taps; ++tap, from += kChannels) {
    for (int c = 0; c < kChannels; ++c) sum[c] += weights[tap] * from[c];
  }
  std::ranges::copy(sum, to);
}

template <int kChannels>
class CoarseBlur {
 public:
  CoarseBlur(const Cpu& cpu, const Patch& patch, const Batch& batch)
      : cpu_(cpu), patch_(patch), batch_(batch) {}

  // The picture to buffer 0.
  void reduce(int begin, int end) const {
    const CoarseAxis& x = patch_.x;
    const int step = patch_.y.step;
    const std::vector<float> across = reducing_weights(x.step);
    const std::vector<float> down = reducing_weights(step);
    const int texels = (x.reduced.count + 3) * x.step;
    const int samples = texels * kChannels;

    // Only one step of rows is kept, which stays in the cache. It adds to four cells' sums.
    Lines<float> rows(step + 4, samples);
    std::vector<const float*> terms(step + 1);
    for (int i = 0; i < step; ++i) terms[i] = rows[i];
    std::vector<float> weights(step + 1, 1);
    const auto sums_of = [&](int cell) { return rows[step + cell % 4]; };

    for (int cell = begin - 3; cell < end; ++cell) {
      cpu_.throw_if_cancelled();
      for (int i = 0; i < step; ++i) {
        decode_with_borders(patch_.in, (patch_.y.reduced.first + cell + 1) * step + i,
                            patch_.samples, (x.reduced.first - 2) * x.step, texels, rows[i]);
      }
      for (int fed = max(cell, begin); fed < min(cell + 4, end); ++fed) {
        const ptrdiff_t steps_had = cell + 3 - fed;
        std::copy_n(down.begin() + steps_had * step, step, weights.begin());
        terms.back() = sums_of(fed);
        mix_rows(std::span(terms).first(steps_had > 0 ? step + 1 : step), weights.data(), samples,
                 sums_of(fed));
      }
      if (cell < begin) continue;
      const float* columns = sums_of(cell);
      for (ptrdiff_t i = 0; i < x.reduced.count; ++i) {
        mix_texels<kChannels>(columns + i * x.step * kChannels, across.data(), 4 * x.step,
                              patch_.row(0, cell) + i * kChannels);
      }
    }
  }

  // Buffer 0 to buffer 1.
  void smooth(int begin, int end) const {
    const CoarseAxis& x = patch_.x;
    const CoarseAxis& y = patch_.y;
    const std::vector<float> across = smoothing_weights(x);
    const std::vector<float> down = smoothing_weights(y);
    const Cells padded{x.smoothed.first - x.radius, x.smoothed.count + 2 * x.radius};
    std::vector<float> line(static_cast<size_t>(padded.count) * kChannels);
    const auto cell = [&](int i) {
      return &line[static_cast<size_t>(i - padded.first) * kChannels];
    };
    std::vector<const float*> shifted(across.size());
    for (int i = 0; i <= 2 * x.radius; ++i) shifted[i] = cell(padded.first + i);
    std::vector<const float*> rows(down.size());

    for (int row = begin; row < end; ++row) {
      cpu_.throw_if_cancelled();
      const int top = y.smoothed.first + row - y.radius - y.reduced.first;
      for (int i = 0; i <= 2 * y.radius; ++i)
        rows[i] = patch_.row(0, clamp(top + i, 0, y.reduced.count - 1));
      mix_rows(rows, down.data(), x.reduced.count * kChannels, cell(x.reduced.first));
      for (int i = padded.first; i < x.reduced.first; ++i)
        std::copy_n(cell(x.reduced.first), kChannels, cell(i));
      for (int i = x.reduced.end(); i < padded.end(); ++i)
        std::copy_n(cell(x.reduced.end() - 1), kChannels, cell(i));
      mix_rows(shifted, across.data(), x.smoothed.count * kChannels, patch_.row(1, row));
    }
  }

  // Buffer 1 to rows `begin` to `end` of the area.
  void enlarge(int begin, int end) const {
    const Rect& area = patch_.area;
    const int step = patch_.y.step;
    const int samples = area.width * kChannels;
    Lines<float> rows(5, samples);
    std::array<float*, 4> window{};
    for (size_t i = 0; i < 4; ++i) window[i] = rows[i];
    float* result = rows[4];
    std::vector<uint8_t> encoded(static_cast<size_t>(area.width) * patch_.out.texel_bytes);

    int next_cell = (area.y + begin) / step - 1;
    for (int y = area.y + begin; y < area.y + end; ++y) {
      cpu_.throw_if_cancelled();
      for (; next_cell <= y / step + 2; ++next_cell) {
        std::ranges::rotate(window, window.begin() + 1);
        enlarge_across(patch_.row(1, next_cell - patch_.y.smoothed.first), window.back());
      }
      mix_rows(window, spline_weights(y % step, step).data(), samples, result);
      const bool masked = patch_.mask.rect_count > 0 || patch_.samples.foreign_bits != 0;
      encode_row(result, patch_.samples, samples,
                 masked ? encoded.data() : patch_.out.texel(area.x, y));
      if (masked) copy_through_mask(encoded.data(), y);
    }
  }

 private:
  void enlarge_across(const float* cells, float* to) const {
    const int step = patch_.x.step;
    std::array<Quad, kMaxStep> weights{};
    for (int phase = 0; phase < step; ++phase) weights[phase] = spline_weights(phase, step);
    int phase = patch_.area.x % step;
    for (int x = 0; x < patch_.area.width; ++x, to += kChannels) {
      mix_texels<kChannels>(cells, weights[phase].data(), 4, to);
      if (++phase < step) continue;
      phase = 0;
      cells += kChannels;
    }
  }

  void copy_through_mask(const uint8_t* row, int y) const {
    const Rect& area = patch_.area;
    const ptrdiff_t bytes = patch_.out.texel_bytes;
    patch_.mask.for_each_run(batch_.rects, y, area.x, area.right(), [&](int begin, int end) {
      const uint8_t* from = row + (begin - area.x) * bytes;
      if (patch_.samples.foreign_bits == 0) {
        std::copy_n(from, (end - begin) * bytes, patch_.out.texel(begin, y));
        return;
      }
      for (int x = begin; x < end; ++x, from += bytes) {
        patch_.write_texel(patch_.out.texel(x, y), read_bytes(from, patch_.out.texel_bytes),
                           patch_.out.texel_bytes);
      }
    });
  }

  const Cpu& cpu_;
  const Patch& patch_;
  const Batch& batch_;
};

// Calls `work(patch, blur)` with a CoarseBlur of each patch.
template <class Work>
void for_each_blur(const Cpu& cpu, const Batch& batch, const Work& work) {
  for (const Patch& patch : batch.patches) {
    if (patch.channels == 1) work(patch, CoarseBlur<1>(cpu, patch, batch));
    if (patch.channels == 2) work(patch, CoarseBlur<2>(cpu, patch, batch));
    if (patch.channels == 3) work(patch, CoarseBlur<3>(cpu, patch, batch));
    if (patch.channels == 4) work(patch, CoarseBlur<4>(cpu, patch, batch));
  }
}

template <class Step>
void run_step(Cpu& cpu, const Patch& patch, const Step& step) {
  cpu.for_each(step.extent(patch), [&](int x, int y) { step(patch, x, y); });
}

void run_step(Cpu& cpu, const Patch& patch, const WriteTexels<PlainTexels>& step) {
  cpu.for_each_row(patch.area.size(),
                   [=](int y) { step.write_row(patch, y, 0, patch.area.width); });
}

// A texel is measured against every rectangle in the rows around it, which in a crowd are hundreds.
// So each tile first picks those that can be the nearest to any of its texels.
template <SampleKind kKind>
void run_step(Cpu& cpu, const Patch& patch, const WriteTexels<FadedTexels<kKind>>& step) {
  constexpr int kTileSide = 32;
  const auto fade = [&](const Rect& tile) {
    const Rect texels = tile.moved(patch.area.x, patch.area.y);
    const Rect pixels = patch.mask.pixels_of(texels.x, texels.y)
                            .joined(patch.mask.pixels_of(texels.right() - 1, texels.bottom() - 1));
    const auto& [hidden, reach] = step.texel;
    const double farthest =
        std::sqrt(hidden.squared_distance(pixels, reach)) + std::hypot(pixels.width, pixels.height);
    const int around = min(reach, static_cast<int>(farthest));
    const Coverage near(hidden, pixels.grown({around, around}));
    const WriteTexels<FadedTexels<kKind>> local{step.rects, {near.view(), reach}};
    for (int y = tile.y; y < tile.bottom(); ++y) local.write_row(patch, y, tile.x, tile.right());
  };
  cpu.split_rows(patch.area.size(), [&](int begin, int end) {
    const Rect band = Rect::between(0, begin, patch.area.width, end);
    for (int y = begin; y < end; y += kTileSide) {
      cpu.throw_if_cancelled();
      for (int x = 0; x < band.width; x += kTileSide)
        fade(band.intersection({x, y, kTileSide, kTileSide}));
    }
  });
}

}  // namespace

void run_batch(Cpu& cpu, const Batch& batch) {
  if (batch.effect != Effect::Blur) {
    return run_plain_effect(batch, [&](const auto& step) {
      for (const Patch& patch : batch.patches) run_step(cpu, patch, step);
    });
  }
  for_each_blur(cpu, batch, [&](const Patch& patch, const auto& blur) {
    const int row_cost = patch.pitch * patch.x.step * patch.y.step;
    cpu.split_rows({row_cost, patch.y.reduced.count},
                   [&](int begin, int end) { blur.reduce(begin, end); });
    cpu.split_rows({patch.pitch, patch.y.smoothed.count},
                   [&](int begin, int end) { blur.smooth(begin, end); });
  });
  for_each_blur(cpu, batch, [&](const Patch& patch, const auto& blur) {
    cpu.split_rows(patch.area.size(), [&](int begin, int end) { blur.enlarge(begin, end); });
  });
}

}  // namespace cudafx
