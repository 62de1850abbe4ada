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
      const std::array<uint32_t, 2> words{
          read_bytes(patch.in.texel(patch.area.x + x, y), patch.in.texel_bytes), 0U};
      const Float4 texel = decode<kKind>(words.data(), patch.coding);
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
    std::array<uint32_t, 2> words{};
    encode<kKind>(mean, patch.coding, words.data());
    write_bytes(reinterpret_cast<uint8_t*>(sums), words[0], 4);
  }
};

// The last step of every effect writes `shader(patch, x, y)` to each texel that the mask allows.
template <class Shader>
struct WriteTexels {
  const Rect* mask_rects;
  Shader shader;

  static constexpr Size extent(const Patch& patch) { return patch.area.size(); }

  CUDAFX_PORTABLE void operator()(const Patch& patch, int column, int row) const {
    write_row(patch, row, column, column + 1);
  }

  // The CPU calls this instead, and so searches the mask only once a row. The row and the columns
  // count from the corner of the patch's area.
  CUDAFX_PORTABLE void write_row(const Patch& patch, int row, int begin, int end) const {
    const int y = patch.area.y + row;
    patch.mask.for_each_run(
        mask_rects, y, patch.area.x + begin, patch.area.x + end, [&](int left, int right) {
          for (int x = left; x < right; ++x)
            patch.write_texel(patch.out.texel(x, y), shader(patch, x, y), patch.out.texel_bytes);
        });
  }
};

// For the effects that only look a texel up: filling, restoring and pixelating.
struct LookupShader {
  Effect effect;

  CUDAFX_PORTABLE uint32_t operator()(const Patch& patch, int x, int y) const {
    if (effect == Effect::Fill) return patch.colour;
    if (effect == Effect::Restore) return read_bytes(patch.in.texel(x, y), patch.in.texel_bytes);
    const float* mean = sums_of_cell(patch, (x - patch.area.x) / patch.cell.width,
                                     (y - patch.area.y) / patch.cell.height);
    return read_bytes(reinterpret_cast<const uint8_t*>(mean), patch.in.texel_bytes);
  }
};

template <SampleKind kKind>
struct FadeShader {
  CoverageView hidden;
  int clear_distance;  // from this distance on, nothing is left of the effect

  CUDAFX_PORTABLE uint32_t operator()(const Patch& patch, int x, int y) const {
    const int squared = hidden.squared_distance(patch.mask.pixels_of(x, y), clear_distance);
    const int bytes = patch.in.texel_bytes;
    return lerp_texels<kKind>(
        read_bytes(patch.out.texel(x, y), bytes), read_bytes(patch.in.texel(x, y), bytes),
        sqrtf(static_cast<float>(squared)) / static_cast<float>(clear_distance), patch.coding);
  }
};

// Calls `visit(step)` for each PointwiseStep of the batch's effect, which is not Effect::Blur.
template <class Visit>
void for_each_pointwise_step(const PatchBatch& batch, const Visit& visit) {
  dispatch_kind(batch.kind(), [&]<SampleKind kKind>() {
    if (batch.effect == Effect::Fade) {
      const auto& [hidden, width] = batch.feather;
      return visit(WriteTexels<FadeShader<kKind>>{batch.mask_rects,
                                                  {hidden.view(batch.mask_rects), width + 1}});
    }
    if (batch.effect == Effect::Pixelate) {
      visit(SumCellColumns<kKind>{});
      visit(AverageCells<kKind>{});
    }
    visit(WriteTexels<LookupShader>{batch.mask_rects, {batch.effect}});
  });
}

}  // namespace cudafx::detail::blur
