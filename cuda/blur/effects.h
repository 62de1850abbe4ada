// The effects that need no kernel of their own: steps that either back end calls at every point of
// a patch's extent().
#pragma once

#include "blur/patch.h"
#include "blur/quad.h"

namespace cudafx {

// Pixelation, first step: each column of texels, summed over a row of cells.
template <SampleKind kKind>
struct SumCellColumns {
  static constexpr Size extent(const Patch& patch) {
    return {patch.area.width, patch.cell_counts().height};
  }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int x, int cell_row) const {
    const int top = patch.area.y + cell_row * patch.cell.height;
    Quad sum{};
    for (int y = top; y < min(top + patch.cell.height, patch.area.bottom()); ++y) {
      const std::array<uint32_t, 2> words{
          read_bytes(patch.in.texel(patch.area.x + x, y), patch.in.texel_bytes), 0U};
      const Quad texel = decode<kKind>(words.data(), patch.samples);
      for (int c = 0; c < 4; ++c) sum[c] += texel[c];
    }
    for (int c = 0; c < 4; ++c) {
      if (c < patch.channels) patch.row(0, cell_row)[x * patch.channels + c] = sum[c];
    }
  }
};

// Where a cell's finished texel is kept: in place of its first column's sums.
CUDAFX_PORTABLE float* cell_slot(const Patch& patch, int column, int row) {
  return patch.row(0, row) + ptrdiff_t{column} * patch.cell.width * patch.channels;
}

// Second step: each cell's mean, as a texel.
template <SampleKind kKind>
struct AverageCells {
  static constexpr Size extent(const Patch& patch) { return patch.cell_counts(); }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int column, int row) const {
    const int width = min(patch.cell.width, patch.area.width - column * patch.cell.width);
    const int height = min(patch.cell.height, patch.area.height - row * patch.cell.height);
    float* slot = cell_slot(patch, column, row);
    Quad mean{};
    for (int c = 0; c < 4; ++c) {
      if (c >= patch.channels) continue;
      double sum = 0;  // up to 512 columns of 25 bits each
      for (int x = 0; x < width; ++x) sum += slot[x * patch.channels + c];
      mean[c] = static_cast<float>(sum) / static_cast<float>(width * height);
    }
    std::array<uint32_t, 2> words{};
    encode<kKind>(mean, patch.samples, words.data());
    write_bytes(reinterpret_cast<uint8_t*>(slot), words[0], 4);
  }
};

// The last step of every effect: `texel(patch, x, y)`, wherever the mask allows.
template <class Texels>
struct WriteTexels {
  const Rect* rects;
  Texels texel;

  static constexpr Size extent(const Patch& patch) { return patch.area.size(); }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int right, int down) const {
    write_row(patch, down, right, right + 1);
  }

  // The CPU looks at the mask only once a row.
  CUDAFX_PORTABLE void write_row(const Patch& patch, int down, int begin, int end) const {
    const int y = patch.area.y + down;
    patch.mask.for_each_run(
        rects, y, patch.area.x + begin, patch.area.x + end, [&](int left, int right) {
          for (int x = left; x < right; ++x)
            patch.write_texel(patch.out.texel(x, y), texel(patch, x, y), patch.out.texel_bytes);
        });
  }
};

struct PlainTexels {
  Effect effect;

  CUDAFX_PORTABLE uint32_t operator()(const Patch& patch, int x, int y) const {
    if (effect == Effect::Fill) return patch.colour;
    if (effect == Effect::Restore) return read_bytes(patch.in.texel(x, y), patch.in.texel_bytes);
    const float* slot = cell_slot(patch, (x - patch.area.x) / patch.cell.width,
                                  (y - patch.area.y) / patch.cell.height);
    return read_bytes(reinterpret_cast<const uint8_t*>(slot), patch.in.texel_bytes);
  }
};

template <SampleKind kKind>
struct FadedTexels {
  CoverageView hidden;
  int reach;  // the distance at which nothing is left of the effect

  CUDAFX_PORTABLE uint32_t operator()(const Patch& patch, int x, int y) const {
    const int squared = hidden.squared_distance(patch.mask.pixels_of(x, y), reach);
    const int bytes = patch.in.texel_bytes;
    return mixed<kKind>(
        read_bytes(patch.out.texel(x, y), bytes), read_bytes(patch.in.texel(x, y), bytes),
        sqrtf(static_cast<float>(squared)) / static_cast<float>(reach), patch.samples);
  }
};

// Calls `run(step)` for each step of the batch's effect, which is not Effect::Blur.
template <class Run>
void run_plain_effect(const Batch& batch, const Run& run) {
  with_kind(batch.kind(), [&]<SampleKind kKind>() {
    if (batch.effect == Effect::Fade) {
      const auto& [hidden, pixels] = batch.feather;
      return run(
          WriteTexels<FadedTexels<kKind>>{batch.rects, {hidden.view(batch.rects), pixels + 1}});
    }
    if (batch.effect == Effect::Pixelate) {
      run(SumCellColumns<kKind>{});
      run(AverageCells<kKind>{});
    }
    run(WriteTexels<PlainTexels>{batch.rects, {batch.effect}});
  });
}

}  // namespace cudafx
