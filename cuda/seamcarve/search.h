// Finding and removing seams, in integers, so that both back ends choose the same ones.
//
// The search never sees colour or orientation. It works on a Sheet, whose lines are the picture's
// rows when carving the width and its columns when carving the height.
#pragma once

#include <type_traits>

#include "core/backends.h"
#include "seamcarve/seamcarve.h"

namespace cudafx {

// A pixel's penalty is stored in a byte, in units of this much energy.
inline constexpr int kPenaltyUnit = 4;

// Neither energy exceeds this.
inline constexpr int kMostEnergy = 6 * 255;
// A search's 32-bit keys hold any seam that costs less than this.
inline constexpr int kMostSeamCost = 0xE00000;

// The highest penalty that a sheet's pixels may have. Above some 5700 lines, the cost of a whole
// seam sets the limit.
constexpr int most_penalty(int lines) {
  return min((kMostSeamCost / lines - kMostEnergy - 1) / kPenaltyUnit, 255);
}

// One pixel of a sheet. It moves as a whole when a seam is removed.
struct Spot {
  uint32_t bits;

  static constexpr Spot of(int gray, int penalty, bool is_protected, int source) {
    return {static_cast<uint32_t>(gray | penalty << 8 | source << 16) |
            (is_protected ? 1U << 31 : 0)};
  }
  constexpr int gray() const { return static_cast<int>(bits & 0xFF); }
  constexpr int penalty() const { return static_cast<int>(bits >> 8 & 0xFF); }    // in kPenaltyUnit
  constexpr int source() const { return static_cast<int>(bits >> 16 & 0x7FFF); }  // where it began
  constexpr bool is_protected() const { return bits >> 31 != 0; }
};

// The half of a Spot that energy depends on. The CPU's vectors hold twice as many.
struct Shade {
  uint16_t bits;

  constexpr int gray() const { return bits & 0xFF; }
  constexpr int penalty() const { return bits >> 8; }
  static constexpr bool is_protected() { return false; }
};

struct Sheet {
  Spot* spots = nullptr;
  int pitch = 0;   // a multiple of 8
  int length = 0;  // of a line, now
  int lines = 0;

  constexpr Spot* line(int y) const { return spots + ptrdiff_t{y} * pitch; }
};

// Equal bands of columns, the outer two cut short. A seam stays within its band.
struct Bands {
  int width = 0;
  int shift = 0;  // how much of the first band lies before the line
  int length = 0;

  static constexpr int kNarrow = 32;  // a warp
  static constexpr Bands whole(int length) { return {length, 0, length}; }

  constexpr int count() const { return ceil_div(length + shift, width); }
  constexpr int begin(int band) const { return max(band * width - shift, 0); }
  constexpr int end(int band) const { return min((band + 1) * width - shift, length); }
};

// A seam's cost: the protected pixels that it crosses, above its energy.
using SeamCost = uint64_t;

constexpr int protected_pixels(SeamCost cost) {
  return static_cast<int>(cost >> 32);
}

// In 16 bits, so that a CPU's vectors hold twice as many.
constexpr int16_t distance(int a, int b) {
  const auto difference = static_cast<int16_t>(a - b);
  return max(difference, static_cast<int16_t>(-difference));
}

// |Gx| + |Gy|, from `gray(right, down)`.
template <class Gray>
constexpr int sobel(const Gray& gray) {
  const auto column = [&](int x) { return gray(x, -1) + 2 * gray(x, 0) + gray(x, 1); };
  const auto row = [&](int y) { return gray(-1, y) + 2 * gray(0, y) + gray(1, y); };
  return distance(column(-1), column(1)) + distance(row(-1), row(1));
}

// The arithmetic of one kind of search. A Cell holds what passing through a pixel costs:
//   bit 0       the pixel is protected
//   bits 3-15   its energy
//   bytes 2, 3  forward energy only: the extra for arriving from the left and from the right
// A Key is a SeamCost shifted up by a byte, in which a search may carry a tag. Tags break ties.
// A search that doesn't count protected pixels has shorter keys, and can only go round them.
template <bool kForwardEnergy, bool kAnyProtected>
struct Costs {
  static constexpr bool kForward = kForwardEnergy;
  static constexpr bool kProtects = kAnyProtected;
  using Cell = std::conditional_t<kForward, uint32_t, uint16_t>;
  using Key = std::conditional_t<kProtects, uint64_t, uint32_t>;

  // Dearer than any pixel and any seam, with room to add 16 of the first to the second.
  static constexpr Cell kOutside = 0xFFF9;
  static constexpr Key kUnreachable = kProtects ? Key(uint64_t{1} << 56) : Key{0xE0000000};

  static_assert(most_penalty(kMaxCarvedSide) > 0);
  static_assert(kProtects || kUnreachable >> 8 == kMostSeamCost);

  // The pointers are to a pixel in three lines, each between its neighbours.
  template <class Pixel>
  static constexpr Cell cell(const Pixel* above, const Pixel* line, const Pixel* below) {
    int energy = 0;
    uint32_t turns = 0;
    if constexpr (kForward) {
      energy = distance(line[-1].gray(), line[1].gray());
      turns = static_cast<uint32_t>(distance(above->gray(), line[-1].gray())) << 16 |
              static_cast<uint32_t>(distance(above->gray(), line[1].gray())) << 24;
    } else {
      energy = sobel([&](int x, int y) {
        return (y < 0 ? above : y > 0 ? below : line)[x].gray();
      });
    }
    return static_cast<Cell>(turns | 8 * (energy + kPenaltyUnit * line->penalty()) |
                             (line->is_protected() ? 1 : 0));
  }

  static constexpr Key own(uint32_t cell) {
    if constexpr (kProtects) {
      if (cell == kOutside) return kUnreachable;
      return Key{cell & 1U} << 40 | (cell & 0xFFF8U) << 5;
    } else {
      return (kForward ? cell & 0xFFFF : cell) << 5;
    }
  }

  // The least key that a cell can have. All but the lowest three bits overflow.
  static constexpr Key floor(uint32_t cell) { return kProtects ? 0 : cell * kUnreachable; }

  // The extra for arriving from the left (0) or the right (1).
  static constexpr Key turn(Cell cell, int side) {
    return kForward ? byte_of(cell, 2 + side) << 8 : 0;
  }

  // The cheapest way into a cell, from the keys of the three above it.
  static constexpr Key cheapest(Cell cell, Key left, Key up, Key right) {
    return min(min(left + turn(cell, 0), up), right + turn(cell, 1));
  }

  // From a key without its tag.
  static constexpr SeamCost cost_of(uint64_t sum) {
    return !kProtects && sum >= kUnreachable >> 8 ? SeamCost{1} << 32 : sum;
  }
};

// One sheet's search, and the working memory for it.
struct Search {
  Sheet sheet;
  bool forward = false;
  bool counts_protected = false;

  SeamCost* band_costs = nullptr;  // of each band's cheapest seam
  uint8_t* work = nullptr;         // the back end's own, of search_bytes()
  // If any pixels are protected: the first pass that chose to remove one, or else empty bands.
  Bands* first_harm = nullptr;

  constexpr void note_harm(SeamCost chosen, const Bands& bands) const {
    if (protected_pixels(chosen) > 0 && first_harm->length == 0) *first_harm = bands;
  }
  // Once it could not go round, a search that doesn't count leaves the sheet alone.
  constexpr bool has_halted() const {
    return !counts_protected && first_harm != nullptr && first_harm->length > 0;
  }
  constexpr int most_bands() const { return ceil_div(sheet.pitch, Bands::kNarrow) + 1; }
};

// Calls `work.operator()<Costs>()`.
template <class Work>
void with_costs(const Search& search, const Work& work) {
  if (search.forward && search.counts_protected)
    return work.template operator()<Costs<true, true>>();
  if (search.forward) return work.template operator()<Costs<true, false>>();
  if (search.counts_protected) return work.template operator()<Costs<false, true>>();
  work.template operator()<Costs<false, false>>();
}

size_t search_bytes(Cpu& cpu, const Search& search);
size_t search_bytes(Gpu& gpu, const Search& search);

// Finds the cheapest seam of each band, which is the whole line or Bands::kNarrow wide. A seam
// ends at the leftmost minimum of the last line and climbs by the leftmost minimum above it.
void find_seams(Cpu& cpu, const Search& search, const Bands& bands);
void find_seams(Gpu& gpu, const Search& search, const Bands& bands);

// Removes the `count` cheapest of those seams, the leftmost among equals. The caller then shortens
// the sheet.
void remove_seams(Cpu& cpu, const Search& search, const Bands& bands, int count);
void remove_seams(Gpu& gpu, const Search& search, const Bands& bands, int count);

// The CPU leaves the lines to be closed by the next descent, which has to fetch them anyway. So its
// passes go between these two.
void begin_passes(const Search& search);
void close_lines(Cpu& cpu, const Search& search);

// How many bands have a cheaper seam than this one, or an equal one further left.
constexpr int rank_of(const SeamCost* costs, int count, int band) {
  int rank = 0;
  for (int other = 0; other < count; ++other) {
    rank += costs[other] < costs[band] || (costs[other] == costs[band] && other < band) ? 1 : 0;
  }
  return rank;
}

}  // namespace cudafx
