// The light steps around the search, each run by for_each() on either back end.
#pragma once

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
  std::span<const Rect> protected_boxes;  // by place and line

  constexpr void operator()(int x, int line) const {
    const int value = gray.at(x, line);
    int penalty = 0;
    if (past.pixels != nullptr) {
      PastPixel& pixel = past.at(x, line);
      if (past.counts() && pixel.was_kept()) penalty = past.penalty;
      pixel = PastPixel::of(value, past.valid ? distance(value, pixel.gray) : 0);
    }
    bool is_protected = false;
    for (const Rect& box : protected_boxes) {
      is_protected |= x >= box.x && x < box.right() && line >= box.y && line < box.bottom();
    }
    sheet.line(line)[x] = Spot::of(value, penalty, is_protected, x);
  }
};

// The first index below `count` for which `reached` holds, or `count`.
template <class Reached>
constexpr int first_reaching(int count, const Reached& reached) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    if (reached(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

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
    const int before = first_reaching(kept.length, [&](int i) { return place_of(i) > x; }) - 1;
    if (before >= 0 && place_of(before) == x) return sources[before] * SourceMap::kOne;
    return (x + before + 1) * SourceMap::kOne / 2;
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

// Where each line of each box ends up.
struct FollowBoxes {
  struct Run {
    int16_t begin;
    int16_t end;
  };
  SourceMap map;
  const Rect* boxes = nullptr;  // by place and line
  Run* runs = nullptr;          // [box][line within it]
  int tallest = 0;

  constexpr void operator()(int down, int index) const {
    const Rect& box = boxes[index];
    const auto place_of = [&](int source) {
      const int edge = source * SourceMap::kOne - SourceMap::kOne / 2;
      return static_cast<int16_t>(
          first_reaching(map.length, [&](int x) { return map.at(x, box.y + down) > edge; }));
    };
    runs[ptrdiff_t{index} * tallest + down] =
        down < box.height ? Run{place_of(box.x), place_of(box.right())} : Run{0, 0};
  }
};

}  // namespace cudafx
