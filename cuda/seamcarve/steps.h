// The light steps around the search, each run by for_each() on either back end.
#pragma once

#include "core/coverage.h"
#include "picture/gray.h"
#include "seamcarve/past.h"

namespace cudafx {

// For each place along each line of the output, the position in the input that it shows.
struct SourceMap {
  static constexpr int kFractionBits = 8;
  static constexpr int kOne = 1 << kFractionBits;

  int32_t* positions = nullptr;
  int length = 0;

  constexpr int32_t& at(int x, int line) const { return positions[ptrdiff_t{line} * length + x]; }
};

struct FillSheet {
  GrayView gray;
  Sheet sheet;
  Past past;
  CoverageView protection;  // by place and line

  constexpr void operator()(int x, int line) const {
    const int value = gray.at(x, line);
    int penalty = 0;
    if (past.pixels != nullptr) {
      PastPixel& pixel = past.at(x, line);
      const Penalties cell = past.findings->penalties[past.grid_line(line)][past.grid_place(x)];
      penalty = past.valid && pixel.was_kept() ? cell.if_kept : cell.if_removed;
      pixel = PastPixel::of(value, past.valid ? distance(value, pixel.gray) : 0);
    }
    sheet.line(line)[x] = Spot::of(value, penalty, protection.contains(x, line), x);
  }
};

// From the pixels kept to the map. Widening keeps every pixel, and follows each one that the
// search removed with the mean of it and the next.
struct BuildMap {
  KeptPixels kept;
  SourceMap map;
  Past past;

  constexpr void operator()(int x, int line) const {
    const int16_t* sources = kept.line(line);
    const int position =
        map.length == kept.length ? sources[x] * SourceMap::kOne : widened(sources, x);
    int32_t& entry = map.at(x, line);
    // The lag rounds toward zero, so that a still picture settles on whole pixels.
    entry = position + (past.counts() ? (entry - position) * past.inertia / SourceMap::kOne : 0);
  }

  constexpr int widened(const int16_t* sources, int x) const {
    const auto place_of = [&](int i) { return 2 * sources[i] - i; };
    const int before = partition_point(kept.length, [&](int i) { return place_of(i) <= x; }) - 1;
    if (before >= 0 && place_of(before) == x) return sources[before] * SourceMap::kOne;
    return (x + before + 1) * SourceMap::kOne / 2;
  }
};

// Widens what was left once objects had gone. Those pixels of `left` that the search then removed
// share the new ones between them.
struct WidenRest {
  KeptPixels left;
  KeptPixels kept;
  SourceMap map;

  constexpr void operator()(int x, int line) const {
    const int16_t* sources = left.line(line);
    const auto place_of = [&](int i) {
      if (i == left.length) return map.length;
      const int removed_before =
          i - partition_point(kept.length, [&](int k) { return kept.line(line)[k] < sources[i]; });
      return i + removed_before * (map.length - left.length) / (left.length - kept.length);
    };
    const int first = place_of(x);
    const int count = place_of(x + 1) - first;
    // Across a gap there is nothing to blend with: the next pixel of the input is the object's.
    const bool blends = x + 1 < left.length && sources[x + 1] == sources[x] + 1;
    for (int i = 0; i < count; ++i)
      map.at(first + i, line) =
          sources[x] * SourceMap::kOne + (blends ? i * SourceMap::kOne / count : 0);
  }
};

// One plane of the output, a texel at a time. Chroma follows the first luma sample that it covers.
template <int kBytes>
struct Resample {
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
    const uint32_t share = position & (SourceMap::kOne - 1);
    const uint8_t* from = in.row(vertical ? first : y) + ptrdiff_t{vertical ? x : first} * kBytes;
    uint32_t texel = read_bytes(from, kBytes);
    if (share != 0 && first + 1 < (vertical ? in.height : in.width))
      texel = blend(texel, read_bytes(from + (vertical ? in.stride : kBytes), kBytes), share);
    write_bytes(out.row(y) + ptrdiff_t{x} * kBytes, texel, kBytes);
  }

  // The even samples and then the odd, each with room above it for its product.
  constexpr uint32_t blend(uint32_t a, uint32_t b, uint32_t share_of_b) const {
    const uint32_t ones = sample_bytes == 1 ? 0x10001 : 1;
    const uint32_t mask = ones * ((1U << (8 * sample_bytes - sample_shift)) - 1);
    const auto mixed = [&](int bit) {
      const uint32_t sum =
          (a >> bit & mask) * (SourceMap::kOne - share_of_b) + (b >> bit & mask) * share_of_b;
      return ((sum + ones * SourceMap::kOne / 2) >> SourceMap::kFractionBits & mask) << bit;
    };
    return mixed(sample_shift) | mixed(8 * sample_bytes + sample_shift);
  }
};

// Where each box ends up, in slices of every so many of its lines.
struct FollowBoxes {
  static constexpr int kSlices = 64;
  struct Run {
    int16_t begin;
    int16_t end;
  };
  SourceMap map;
  const Rect* boxes = nullptr;  // by place and line
  Run* runs = nullptr;          // [box][slice]

  constexpr void operator()(int slice, int index) const {
    const Rect& box = boxes[index];
    int begin = map.length;
    int end = 0;
    for (int line = box.y + slice; line < box.bottom(); line += kSlices) {
      const auto is_past = [&](int x, int source) {
        return map.at(x, line) > source * SourceMap::kOne - SourceMap::kOne / 2;
      };
      // Most lines reach no further than those before, which takes no search to see.
      if ((begin == 0 || !is_past(begin - 1, box.x)) &&
          (end == map.length || is_past(end, box.right())))
        continue;
      const int left = partition_point(map.length, [&](int x) { return !is_past(x, box.x); });
      const int right =
          partition_point(map.length, [&](int x) { return !is_past(x, box.right()); });
      if (left == right) continue;
      begin = min(begin, left);
      end = max(end, right);
    }
    runs[ptrdiff_t{index} * kSlices + slice] = {static_cast<int16_t>(begin),
                                                static_cast<int16_t>(end)};
  }
};

}  // namespace cudafx
