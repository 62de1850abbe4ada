// The effects other than the blur. Each is a few pointwise steps, which both back ends share.
#pragma once

#include <concepts>

#include "blur/patch.h"

namespace cudafx::detail::blur {

// A back end calls a step at every point of its extent, in any order.
template <class T>
concept PointwiseStep = requires(const T step, const Patch& patch, int x, int y) {
  { T::extent(patch) } -> std::same_as<Size>;
  step(patch, x, y);
};

// The first step of pixelation sums each column of texels over the height of a row of cells.
template <SampleKind kKind>
struct SumCellColumns {
  static constexpr Size extent(const Patch& patch) {
    return {patch.area.width, patch.cell_counts().height};
  }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int x, int cell_row) const {
    const int top = patch.area.y + cell_row * patch.cell.height;
    Float4 sum{};
    for (int y = top; y < min(top + patch.cell.height, patch.area.bottom()); ++y) {
      const uint8_t* bytes = patch.in.texel(patch.area.x + x, y);
      const Float4 texel = decode<kKind>(read_bytes(bytes, patch.in.texel_bytes), patch.coding);
      for (int c = 0; c < 4; ++c) sum[c] += texel[c];
    }
    for (int c = 0; c < 4; ++c) {
      if (c < patch.channels) patch.row(kCellSums, cell_row)[x * patch.channels + c] = sum[c];
    }
  }
};

// The sums of a cell's columns.
CUDAFX_PORTABLE float* sums_of_cell(const Patch& patch, int column, int row) {
  return patch.row(kCellSums, row) + ptrdiff_t{column} * patch.cell.width * patch.channels;
}

// The second step encodes each cell's mean as a texel, which overwrites the cell's first sum.
template <SampleKind kKind>
struct AverageCells {
  static constexpr Size extent(const Patch& patch) { return patch.cell_counts(); }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int column, int row) const {
    const int width = min(patch.cell.width, patch.area.width - column * patch.cell.width);
    const int height = min(patch.cell.height, patch.area.height - row * patch.cell.height);
    float* sums = sums_of_cell(patch, column, row);
    Float4 mean{};
    for (int c = 0; c < 4; ++c) {
      if (c >= patch.channels) continue;
      double total = 0;  // a float can't hold 512 sums of 25 bits each
      for (int x = 0; x < width; ++x) total += sums[x * patch.channels + c];
      mean[c] = static_cast<float>(total) / static_cast<float>(width * height);
    }
    write_bytes(reinterpret_cast<uint8_t*>(sums), encode<kKind>(mean, patch.coding), 4);
  }
};

// The last step of every effect calls `writer(patch, y, begin, end)` for each run of texels that
// the mask allows.
template <class Writer>
struct WriteRuns {
  Writer writer;

  static constexpr Size extent(const Patch& patch) { return patch.area.size(); }

  // The CPU takes a whole row at a time. The row and the column count from the area's corner.
  CUDAFX_PORTABLE void operator()(const Patch& patch, int column, int row, int count = 1) const {
    const int x = patch.area.x + column;
    const int y = patch.area.y + row;
    patch.mask.for_each_run(y, x, x + count,
                            [&](int begin, int end) { writer(patch, y, begin, end); });
  }
};

// For the effects that only look a texel up: filling, restoring and pixelating.
struct LookupWriter {
  Effect effect;

  CUDAFX_PORTABLE void operator()(const Patch& patch, int y, int begin, int end) const {
    for (int x = begin; x < end; ++x) patch.write_texel(x, y, texel(patch, x, y));
  }

  CUDAFX_PORTABLE uint32_t texel(const Patch& patch, int x, int y) const {
    if (effect == Effect::Fill) return patch.colour;
    if (effect == Effect::Restore) return read_bytes(patch.in.texel(x, y), patch.in.texel_bytes);
    const float* mean = sums_of_cell(patch, (x - patch.area.x) / patch.cell.width,
                                     (y - patch.area.y) / patch.cell.height);
    return read_bytes(reinterpret_cast<const uint8_t*>(mean), patch.in.texel_bytes);
  }
};

// A faded patch always has a stencil, so a run lies within one word.
template <SampleKind kKind, int kMaxRun>
struct FadeWriter {
  Feather feather;

  CUDAFX_PORTABLE void operator()(const Patch& patch, int y, int begin, int end) const {
    const Rect first = patch.mask.pixels_of(begin, y);
    if (feather.hidden.at(first.x >> 5, first.y).bits == ~0U) return;
    const auto squared = feather.squared_distances<kMaxRun>(first, end - begin);
    const int bytes = patch.in.texel_bytes;
    for (int i = 0; i < kMaxRun && begin + i < end; ++i) {
      if (squared[i] == 0) continue;
      const float share =
          sqrtf(static_cast<float>(squared[i])) / static_cast<float>(feather.clear_distance);
      const uint32_t hidden = read_bytes(patch.out.texel(begin + i, y), bytes);
      const uint32_t clear = read_bytes(patch.in.texel(begin + i, y), bytes);
      patch.write_texel(begin + i, y, lerp_texels<kKind>(hidden, clear, share, patch.coding));
    }
  }
};

// Calls `visit(step)` for each PointwiseStep of the batch's effect, which is not Effect::Blur.
// `kMaxRun` is the most texels of a stencil's word that the back end writes in one call.
template <int kMaxRun, class Visit>
void for_each_pointwise_step(const PatchBatch& batch, const Visit& visit) {
  dispatch_kind(batch.kind(), [&]<SampleKind kKind>() {
    if (batch.effect == Effect::Fade)
      return visit(WriteRuns<FadeWriter<kKind, kMaxRun>>{{batch.feather}});
    if (batch.effect == Effect::Pixelate) {
      visit(SumCellColumns<kKind>{});
      visit(AverageCells<kKind>{});
    }
    visit(WriteRuns<LookupWriter>{{batch.effect}});
  });
}

}  // namespace cudafx::detail::blur
