// The cheap steps before and after the search. Each is a functor that for_each() runs on either
// back end.
#pragma once

#include "core/coverage.h"
#include "core/mesh.h"
#include "picture/gray.h"
#include "seamcarve/temporal.h"

namespace cudafx::detail::seamcarve {

// For each output pixel, the column of the input that it shows, in fixed point. Positions never
// decrease along a row.
struct SourceMap {
  static constexpr int kFractionBits = 8;
  static constexpr int kOne = 1 << kFractionBits;

  int32_t* positions = nullptr;
  int width = 0;

  constexpr int32_t& at(int x, int y) const { return positions[ptrdiff_t{y} * width + x]; }
};

// Writes the work image, and updates each pixel's history.
struct FillWorkImage {
  GrayView gray;
  WorkImage image;
  TemporalState state;
  CoverageView protection;  // in carving coordinates

  constexpr void operator()(int x, int y) const {
    const int value = gray.at(x, y);
    int penalty = 0;
    if (state.pixels != nullptr) {
      PixelHistory& pixel = state.at(x, y);
      const Penalties cell = state.scene->penalties[state.grid_y_of(y)][state.grid_x_of(x)];
      penalty = state.valid && pixel.was_kept() ? cell.if_kept : cell.if_removed;
      pixel = PixelHistory::of(value, state.valid ? abs_diff(value, pixel.gray) : 0);
    }
    image.row(y)[x] = WorkPixel::of(value, penalty, protection.contains(x, y), x);
  }
};

// Makes the map from the pixels that were kept. Widening keeps every pixel, and follows each one
// that the search removed by the mean of it and the next.
struct BuildMap {
  KeptPixels kept;
  SourceMap map;
  TemporalState state;

  constexpr void operator()(int x, int y) const {
    const int16_t* sources = kept.row(y);
    const int position =
        map.width == kept.width ? sources[x] * SourceMap::kOne : widened(sources, x);
    int32_t& entry = map.at(x, y);
    // The smoothing rounds toward the new position, so that a still picture settles on whole
    // pixels.
    entry = position +
            (state.continues_shot() ? (entry - position) * state.inertia / SourceMap::kOne : 0);
  }

  constexpr int widened(const int16_t* sources, int x) const {
    const auto output_x_of = [&](int i) { return 2 * sources[i] - i; };
    const int before = partition_point(kept.width, [&](int i) { return output_x_of(i) <= x; }) - 1;
    if (before >= 0 && output_x_of(before) == x) return sources[before] * SourceMap::kOne;
    return (x + before + 1) * SourceMap::kOne / 2;
  }
};

// Makes the map that widens what remained after objects were removed. The new columns are shared
// evenly among those pixels of `remaining` that the search did not keep.
struct WidenAfterRemoval {
  KeptPixels remaining;
  KeptPixels kept;
  SourceMap map;

  constexpr void operator()(int x, int y) const {
    const int16_t* sources = remaining.row(y);
    const auto output_x_of = [&](int i) {
      if (i == remaining.width) return map.width;
      const int removed_before =
          i - partition_point(kept.width, [&](int k) { return kept.row(y)[k] < sources[i]; });
      return i + removed_before * (map.width - remaining.width) / (remaining.width - kept.width);
    };
    const int first = output_x_of(x);
    const int count = output_x_of(x + 1) - first;
    // Nothing is interpolated across a gap, since the next input pixel there belongs to the object.
    const bool interpolates = x + 1 < remaining.width && sources[x + 1] == sources[x] + 1;
    for (int i = 0; i < count; ++i)
      map.at(first + i, y) =
          sources[x] * SourceMap::kOne + (interpolates ? i * SourceMap::kOne / count : 0);
  }
};

// Gathers one plane of the output through the map, a texel at a time, with linear interpolation.
// Chroma follows the first luma sample that it covers.
template <int kBytes>
struct Gather {
  Plane in;
  Plane out;
  SourceMap map;
  bool vertical = false;
  PlaneFormat format;
  int sample_bytes = 1;
  int sample_shift = 0;

  constexpr void operator()(int x, int y) const {
    const int luma_x = x << format.x_shift;
    const int luma_y = y << format.y_shift;
    const int position = vertical ? map.at(luma_y, luma_x) >> format.y_shift
                                  : map.at(luma_x, luma_y) >> format.x_shift;
    const int first = position >> SourceMap::kFractionBits;
    const uint32_t fraction = position & (SourceMap::kOne - 1);
    const uint8_t* from = in.row(vertical ? first : y) + ptrdiff_t{vertical ? x : first} * kBytes;
    uint32_t texel = read_bytes(from, kBytes);
    if (fraction != 0 && first + 1 < (vertical ? in.height : in.width))
      texel = lerp(texel, read_bytes(from + (vertical ? in.stride : kBytes), kBytes), fraction);
    write_bytes(out.row(y) + ptrdiff_t{x} * kBytes, texel, kBytes);
  }

  // Interpolates the samples of two texels within a word: first the even ones and then the odd
  // ones, so that each has room above it for its product.
  constexpr uint32_t lerp(uint32_t a, uint32_t b, uint32_t fraction) const {
    const uint32_t ones = sample_bytes == 1 ? 0x10001 : 1;
    const uint32_t mask = ones * ((1U << (8 * sample_bytes - sample_shift)) - 1);
    const auto lerp_at = [&](int bit) {
      const uint32_t sum =
          (a >> bit & mask) * (SourceMap::kOne - fraction) + (b >> bit & mask) * fraction;
      return ((sum + ones * SourceMap::kOne / 2) >> SourceMap::kFractionBits & mask) << bit;
    };
    return lerp_at(sample_shift) | lerp_at(8 * sample_bytes + sample_shift);
  }
};

// Finds the output columns that show each box. A call takes one slice of a box, which is every
// kSlices-th row of it, and the host joins the slices.
struct MapBoxes {
  static constexpr int kSlices = 64;
  struct Run {
    int16_t begin;
    int16_t end;
  };
  SourceMap map;
  const Rect* boxes = nullptr;  // in carving coordinates
  Run* runs = nullptr;          // [box][slice]

  constexpr void operator()(int slice, int index) const {
    const Rect& box = boxes[index];
    int begin = map.width;
    int end = 0;
    for (int y = box.y + slice; y < box.bottom(); y += kSlices) {
      const auto is_past = [&](int x, int source) {
        return map.at(x, y) > source * SourceMap::kOne - SourceMap::kOne / 2;
      };
      // Most rows reach no further than the previous ones, and two reads show that without a binary
      // search.
      if ((begin == 0 || !is_past(begin - 1, box.x)) &&
          (end == map.width || is_past(end, box.right())))
        continue;
      const int left = partition_point(map.width, [&](int x) { return !is_past(x, box.x); });
      const int right = partition_point(map.width, [&](int x) { return !is_past(x, box.right()); });
      if (left == right) continue;
      begin = min(begin, left);
      end = max(end, right);
    }
    runs[ptrdiff_t{index} * kSlices + slice] = {static_cast<int16_t>(begin),
                                                static_cast<int16_t>(end)};
  }
};

// Reduces the map to a LineMesh. Positions never decrease along a row, so only a tile's first and
// last columns need to be read.
struct BoundMeshTile {
  SourceMap map;
  int height = 0;
  Size tile;
  int tiles_per_row = 0;
  LineMesh::Range* sources = nullptr;

  constexpr void operator()(int column, int row) const {
    const int first_x = column * tile.width;
    const int last_x = min(first_x + tile.width, map.width) - 1;
    int lowest = INT32_MAX;
    int highest = 0;
    for (int y = row * tile.height; y < min((row + 1) * tile.height, height); ++y) {
      lowest = min(lowest, map.at(first_x, y));
      highest = max(highest, map.at(last_x, y));
    }
    sources[row * tiles_per_row + column] = {
        static_cast<int16_t>(lowest / SourceMap::kOne),
        static_cast<int16_t>(ceil_div(highest, SourceMap::kOne))};
  }
};

}  // namespace cudafx::detail::seamcarve
