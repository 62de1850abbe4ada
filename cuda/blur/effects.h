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
    for (int y = top; y < lesser(top + patch.cell.height, patch.area.bottom()); ++y) {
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
    const int width = lesser(patch.cell.width, patch.area.width - column * patch.cell.width);
    const int height = lesser(patch.cell.height, patch.area.height - row * patch.cell.height);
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

struct WriteTexels {
  const Stencil* stencils;
  Effect effect;

  static constexpr Size extent(const Patch& patch) { return patch.area.size(); }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int right, int down) const {
    const int x = patch.area.x + right;
    const int y = patch.area.y + down;
    if (!patch.mask.allows(stencils, x, y)) return;
    const int bytes = patch.out.texel_bytes;
    uint32_t texel = patch.colour;
    if (effect == Effect::Restore) texel = read_bytes(patch.in.texel(x, y), bytes);
    if (effect == Effect::Pixelate) {
      const float* slot = cell_slot(patch, right / patch.cell.width, down / patch.cell.height);
      texel = read_bytes(reinterpret_cast<const uint8_t*>(slot), bytes);
    }
    patch.write_texel(patch.out.texel(x, y), texel, bytes);
  }
};

// Calls `run(step)` for each step of the batch's effect, which is not Effect::Blur.
template <class Run>
void run_plain_effect(const Batch& batch, const Run& run) {
  if (batch.effect == Effect::Pixelate) {
    with_kind(batch.kind(), [&]<SampleKind kKind>() {
      run(SumCellColumns<kKind>{});
      run(AverageCells<kKind>{});
    });
  }
  run(WriteTexels{batch.stencils, batch.effect});
}

}  // namespace cudafx
