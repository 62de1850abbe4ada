// The light steps around the search, each run by for_each() on either back end.
#pragma once

#include "seamcarve/search.h"

namespace cudafx {

// For each place along each line of the output, the position in the input that it shows.
struct SourceMap {
  static constexpr int kFractionBits = 8;
  static constexpr int kOne = 1 << kFractionBits;

  int32_t* positions = nullptr;
  int length = 0;

  constexpr int32_t& at(int x, int line) const { return positions[ptrdiff_t{line} * length + x]; }
};

// The picture's gray values, by place and line.
struct GrayView {
  std::array<Channel, 3> channels;
  bool is_rgb = false;
  bool vertical = false;

  constexpr int at(int x, int line) const {
    const auto top_bits = [&](const Channel& channel) {
      return static_cast<int>(channel.at(vertical ? line : x, vertical ? x : line)) >>
             (channel.depth - 8);
    };
    if (!is_rgb) return top_bits(channels[0]);
    return (299 * top_bits(channels[0]) + 587 * top_bits(channels[1]) +
            114 * top_bits(channels[2])) /
           1000;
  }
};

// What live carving remembers of an input pixel.
struct PastPixel {
  uint8_t gray;
  bool kept;
};

// The last frame, and how much it counts. Without `pixels`, nothing is remembered.
struct Past {
  PastPixel* pixels = nullptr;
  Size size;  // of the sheet before carving
  bool valid = false;
  int penalty = 0;  // for removing a pixel that it kept
  int inertia = 0;  // the old map's share in the new, of SourceMap::kOne

  // A scene cut is told by the change at a grid of probes: first by lines, then in all.
  static constexpr int kProbes = 32;
  int* change = nullptr;

  constexpr PastPixel& at(int x, int line) const {
    return pixels[ptrdiff_t{line} * size.width + x];
  }
  constexpr bool counts() const {
    constexpr int kMeanChangeOfACut = 24;
    return valid && change[kProbes] < kMeanChangeOfACut * kProbes * kProbes;
  }
};

struct ProbeChange {
  GrayView gray;
  Past past;

  constexpr void operator()(int probe, int /*unused*/) const {
    const auto spread = [](int i, int length) {
      return (2 * i + 1) * length / (2 * Past::kProbes);
    };
    const int line = spread(probe, past.size.height);
    int sum = 0;
    for (int i = 0; i < Past::kProbes; ++i) {
      const int x = spread(i, past.size.width);
      const int difference = gray.at(x, line) - past.at(x, line).gray;
      sum += greater(difference, -difference);
    }
    past.change[probe] = sum;
  }
};

struct TotalChange {
  Past past;

  constexpr void operator()(int /*unused*/, int /*unused*/) const {
    int sum = 0;
    for (int probe = 0; probe < Past::kProbes; ++probe) sum += past.change[probe];
    past.change[Past::kProbes] = sum;
  }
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
      if (past.counts() && pixel.kept) penalty = past.penalty;
      pixel = {static_cast<uint8_t>(value), false};
    }
    bool is_protected = false;
    for (const Rect& box : protected_boxes) {
      is_protected |= x >= box.x && x < box.right() && line >= box.y && line < box.bottom();
    }
    sheet.line(line)[x] = Spot::of(value, penalty, is_protected, x);
  }
};

struct RememberKept {
  Sheet sheet;
  Past past;

  constexpr void operator()(int x, int line) const {
    past.at(sheet.line(line)[x].source(), line).kept = true;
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

// From the carved sheet to the map. Widening keeps every pixel, and follows each one that the
// search removed with the mean of it and the next.
struct BuildMap {
  Sheet sheet;
  SourceMap map;
  Past past;

  constexpr void operator()(int x, int line) const {
    const Spot* kept = sheet.line(line);
    const int position =
        map.length == sheet.length ? kept[x].source() * SourceMap::kOne : widened(kept, x);
    int32_t& entry = map.at(x, line);
    // The lag rounds toward zero, so that a still picture settles on whole pixels.
    entry = position + (past.counts() ? (entry - position) * past.inertia / SourceMap::kOne : 0);
  }

  constexpr int widened(const Spot* kept, int x) const {
    const auto place_of = [&](int i) { return 2 * kept[i].source() - i; };
    const int before = first_reaching(sheet.length, [&](int i) { return place_of(i) > x; }) - 1;
    if (before >= 0 && place_of(before) == x) return kept[before].source() * SourceMap::kOne;
    return (x + before + 1) * SourceMap::kOne / 2;
  }
};

// One plane of the output, a texel at a time. Chroma follows the first luma sample that it covers.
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
    const auto texel = [&](int i) {
      return read_bytes(
          vertical ? in.texel(x, lesser(i, in.height - 1)) : in.texel(lesser(i, in.width - 1), y),
          in.texel_bytes);
    };
    const int first = position / SourceMap::kOne;
    const uint32_t share = position % SourceMap::kOne;
    write_bytes(out.texel(x, y),
                share == 0 ? texel(first) : blend(texel(first), texel(first + 1), share),
                out.texel_bytes);
  }

  constexpr uint32_t blend(uint32_t a, uint32_t b, uint32_t share_of_b) const {
    const int bits = 8 * sample_bytes;
    uint32_t mixed = 0;
    for (int at = 0; at < 8 * in.texel_bytes; at += bits) {
      const auto sample = [&](uint32_t texel) {
        return (texel >> at) % (1U << bits) >> sample_shift;
      };
      const uint32_t sum = sample(a) * (SourceMap::kOne - share_of_b) + sample(b) * share_of_b;
      mixed |= (sum + SourceMap::kOne / 2) / SourceMap::kOne << sample_shift << at;
    }
    return mixed;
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
