// The search for seams by dynamic programming: the arithmetic that both back ends share, and the
// interface that each implements. Everything is in integers, so both choose the same seams.
//
// The search never sees colour or orientation. It works in carving coordinates, in which the
// picture is transposed when its height is carved, so a seam always runs from the top to the
// bottom.
#pragma once

#include <concepts>

#include "core/backends.h"
#include "seamcarve/seamcarve.h"
#include "seamcarve/tuning.h"

namespace cudafx::detail::seamcarve {

// A pixel's penalty is stored in a byte, in units of this much energy.
inline constexpr int kPenaltyUnit = 4;

// Neither the Sobel energy nor the forward energy exceeds this.
inline constexpr int kMaxEnergy = 6 * 255;
// A 32-bit key holds the cost of any seam that is cheaper than this.
inline constexpr int kMaxSeamCost = 0xE00000;

// The highest penalty that a pixel may have. Above some 5700 rows, the limit is that a whole seam
// must stay below kMaxSeamCost.
constexpr int max_penalty(int height) {
  return min((kMaxSeamCost / height - kMaxEnergy - 1) / kPenaltyUnit, 255);
}

// A pixel of the work image. It is one word, so that its fields move together when a seam is
// removed: the gray, the penalty in kPenaltyUnit, the column that it had before carving, and
// whether it is protected.
struct WorkPixel {
  uint32_t bits;

  static constexpr WorkPixel of(int gray, int penalty, bool is_protected, int source) {
    return {static_cast<uint32_t>(gray | penalty << 8 | source << 16) |
            (is_protected ? 1U << 31 : 0)};
  }
  constexpr int gray() const { return static_cast<int>(bits & 0xFF); }
  constexpr int penalty() const { return static_cast<int>(bits >> 8 & 0xFF); }
  constexpr int source() const { return static_cast<int>(bits >> 16 & 0x7FFF); }
  constexpr bool is_protected() const { return bits >> 31 != 0; }
};

// The low 16 bits of a WorkPixel, which are all that its energy depends on. A vector of the CPU
// holds twice as many of these.
struct ShortPixel {
  uint16_t bits;

  constexpr int gray() const { return bits & 0xFF; }
  constexpr int penalty() const { return bits >> 8; }
  static constexpr bool is_protected() { return false; }
};

// The gray image from which seams are removed, in place.
struct WorkImage {
  WorkPixel* pixels = nullptr;
  int pitch = 0;  // in pixels, and a multiple of 8
  int width = 0;  // falls as seams are removed
  int height = 0;

  constexpr WorkPixel* row(int y) const { return pixels + ptrdiff_t{y} * pitch; }
};

// A division of the image into vertical strips of equal width, of which the outer two may be cut
// short. A seam stays within its strip, so the seams of different strips never cross.
struct Strips {
  int strip_width = 0;
  int shift = 0;  // how much of the first strip lies left of the image
  int width = 0;  // of the image

  static constexpr Strips single(int width) { return {width, 0, width}; }

  constexpr int count() const { return ceil_div(width + shift, strip_width); }
  constexpr int begin(int strip) const { return max(strip * strip_width - shift, 0); }
  constexpr int end(int strip) const { return min((strip + 1) * strip_width - shift, width); }
};

// A seam's cost. The high word counts the protected pixels that it crosses, and the low word is its
// energy, so protection always comes first.
using SeamCost = uint64_t;

constexpr int protected_pixels(SeamCost cost) {
  return static_cast<int>(cost >> 32);
}

// This is in 16 bits, so that a vector of the CPU holds twice as many.
constexpr int16_t abs_diff(int a, int b) {
  const auto difference = static_cast<int16_t>(a - b);
  return max(difference, static_cast<int16_t>(-difference));
}

// Returns |Gx| + |Gy|. `gray(dx, dy)` gives the 3x3 neighbourhood.
template <class Gray>
constexpr int sobel(const Gray& gray) {
  const auto column = [&](int x) { return gray(x, -1) + 2 * gray(x, 0) + gray(x, 1); };
  const auto row = [&](int y) { return gray(-1, y) + 2 * gray(0, y) + gray(1, y); };
  return abs_diff(column(-1), column(1)) + abs_diff(row(-1), row(1));
}

enum class Protection : uint8_t {
  Avoid,  // the search treats protected pixels as walls, and has 32-bit keys
  Count,  // it minimises how many a seam crosses, and has 64-bit keys
};

// The arithmetic of one kind of search.
//
// A PixelCost packs what it costs to pass through a pixel:
//   bit 0       whether the pixel is protected
//   bits 3-15   its energy, with its penalty
//   bytes 2, 3  forward energy only: the extra cost of arriving from the left, and from the right
//
// A Key is the cumulative cost of a path, as a SeamCost shifted up by a byte. A search may carry a
// tag in the low byte, such as a backpointer. One min() then picks the cheapest path, breaks ties
// and keeps the winner's tag.
template <Energy kEnergy, Protection kProtection>
struct CostModel {
  static constexpr bool kForward = kEnergy == Energy::Forward;
  static constexpr bool kCountsProtected = kProtection == Protection::Count;
  using PixelCost = std::conditional_t<kForward, uint32_t, uint16_t>;
  using Key = std::conditional_t<kCountsProtected, uint64_t, uint32_t>;

  // These exceed the cost of any pixel and of any seam. A segment's worth of kOutside can be added
  // to kUnreachable without overflow.
  static constexpr PixelCost kOutside = 0xFFF9;
  static constexpr Key kUnreachable = kCountsProtected ? Key(uint64_t{1} << 56) : Key{0xE0000000};

  static_assert(max_penalty(kMaxCarvedSide) > 0);
  static_assert(kCountsProtected || kUnreachable >> 8 == kMaxSeamCost);

  // The pointers are to one column in three rows. The columns on either side must be readable.
  template <class Pixel>
  static constexpr PixelCost pixel_cost(const Pixel* above, const Pixel* row, const Pixel* below) {
    int energy = 0;
    uint32_t diagonals = 0;
    if constexpr (kForward) {
      energy = abs_diff(row[-1].gray(), row[1].gray());
      diagonals = static_cast<uint32_t>(abs_diff(above->gray(), row[-1].gray())) << 16 |
                  static_cast<uint32_t>(abs_diff(above->gray(), row[1].gray())) << 24;
    } else {
      energy = sobel([&](int x, int y) { return (y < 0 ? above : y > 0 ? below : row)[x].gray(); });
    }
    return static_cast<PixelCost>(diagonals | 8 * (energy + kPenaltyUnit * row->penalty()) |
                                  (row->is_protected() ? 1 : 0));
  }

  // What the pixel adds to the key of any path through it.
  static constexpr Key own_key(uint32_t cost) {
    if constexpr (kCountsProtected) {
      if (cost == kOutside) return kUnreachable;
      return Key{cost & 1U} << 40 | (cost & 0xFFF8U) << 5;
    } else {
      return (kForward ? cost & 0xFFFF : cost) << 5;
    }
  }

  // A lower bound on the pixel's key: kUnreachable if the search must avoid the pixel, and
  // otherwise 0. All bits of the cost but the lowest three overflow out of the product.
  static constexpr Key min_key(uint32_t cost) { return kCountsProtected ? 0 : cost * kUnreachable; }

  // The extra cost of arriving from the left (side 0) or from the right (side 1).
  static constexpr Key diagonal_key(PixelCost cost, int side) {
    return kForward ? byte_of(cost, 2 + side) << 8 : 0;
  }

  // The recurrence: the cheapest way into a pixel, given the keys of the three pixels above it.
  static constexpr Key best_predecessor(PixelCost cost, Key left, Key up, Key right) {
    return min(min(left + diagonal_key(cost, 0), up), right + diagonal_key(cost, 1));
  }

  // Converts a key without its tag. A path that could not avoid the protected pixels counts as
  // crossing one.
  static constexpr SeamCost seam_cost(uint64_t sum) {
    return !kCountsProtected && sum >= kUnreachable >> 8 ? SeamCost{1} << 32 : sum;
  }
};

// What the searches need of a CostModel.
template <class M>
concept CostPolicy =
    requires(typename M::PixelCost cost, typename M::Key key, const WorkPixel* pixel) {
      { M::pixel_cost(pixel, pixel, pixel) } -> std::same_as<typename M::PixelCost>;
      {
        M::best_predecessor(cost, key, key, key) + M::own_key(cost)
      } -> std::same_as<typename M::Key>;
    };

// The search in one work image, with its device memory.
struct Search {
  WorkImage image;
  bool forward = false;
  bool counts_protected = false;

  SeamCost* strip_costs = nullptr;  // the cost of each strip's cheapest seam
  uint8_t* workspace = nullptr;     // workspace_bytes() for the back end's own use
  // The strips of the first pass that chose a seam through a protected pixel, or empty strips until
  // one does. It is null if nothing is protected.
  Strips* first_violation = nullptr;

  constexpr void record_violation(SeamCost chosen, const Strips& strips) const {
    if (protected_pixels(chosen) > 0 && first_violation->width == 0) *first_violation = strips;
  }
  // A search with Protection::Avoid halts at its first violation. The passes that are already
  // queued then leave the image alone, and the host resumes from there with Protection::Count.
  constexpr bool has_halted() const {
    return !counts_protected && first_violation != nullptr && first_violation->width > 0;
  }
  constexpr int max_strips() const { return ceil_div(image.pitch, kStripWidth) + 1; }
};

// Calls `work.operator()<Model>()` with the search's CostModel.
template <class Work>
void dispatch_cost_model(const Search& search, const Work& work) {
  if (search.forward && search.counts_protected)
    return work.template operator()<CostModel<Energy::Forward, Protection::Count>>();
  if (search.forward)
    return work.template operator()<CostModel<Energy::Forward, Protection::Avoid>>();
  if (search.counts_protected)
    return work.template operator()<CostModel<Energy::Sobel, Protection::Count>>();
  work.template operator()<CostModel<Energy::Sobel, Protection::Avoid>>();
}

size_t workspace_bytes(Cpu& cpu, const Search& search);
size_t workspace_bytes(Gpu& gpu, const Search& search);

// Finds the cheapest seam of each strip. There is either a single strip, or they are kStripWidth
// wide. Among equals, a seam ends at the leftmost minimum of the last row and climbs by the
// leftmost minimum above it.
void find_seams(Cpu& cpu, const Search& search, const Strips& strips);
void find_seams(Gpu& gpu, const Search& search, const Strips& strips);

// Removes the `count` cheapest of those seams, preferring the leftmost among equals. The caller
// then reduces the image's width.
void remove_seams(Cpu& cpu, const Search& search, const Strips& strips, int count);
void remove_seams(Gpu& gpu, const Search& search, const Strips& strips, int count);

// The CPU defers the compaction of each row to the next search, which has to fetch the row anyway.
// Its passes must therefore come after begin_passes(), and be followed by compact_rows().
void begin_passes(const Search& search);
void compact_rows(Cpu& cpu, const Search& search);

// Counts the strips that have a cheaper seam than this one, or an equal one further left.
constexpr int rank_of(const SeamCost* costs, int count, int strip) {
  int rank = 0;
  for (int other = 0; other < count; ++other) {
    rank += costs[other] < costs[strip] || (costs[other] == costs[strip] && other < strip) ? 1 : 0;
  }
  return rank;
}

}  // namespace cudafx::detail::seamcarve
