// Which texels a patch may write, and how far they are from what is hidden. Both are bitmaps of the
// frame's pixels in the device's memory, which redact/raster.h makes.
#pragma once

#include <array>
#include <bit>

#include "core/geometry.h"

namespace cudafx::detail::blur {

CUDAFX_PORTABLE int leading_zeros(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __clz(word);
#else
  return std::countl_zero(word);
#endif
}

CUDAFX_PORTABLE int trailing_zeros(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __clz(__brev(word));
#else
  return std::countr_zero(word);
#endif
}

// A Word for every 32 columns of each row of chroma blocks within some bounds. Word w stands for
// columns 32 * w to 32 * w + 31 of the frame. The array is column-major, since filling a rectangle
// and searching for a distance both walk down a column.
template <class Word>
struct WordGrid {
  Word* words = nullptr;
  Rect bounds;
  int row_shift = 0;  // log2 of a chroma block's height

  constexpr int first_word() const { return bounds.x >> 5; }
  constexpr int end_word() const { return (bounds.right() + 31) >> 5; }
  constexpr int rows() const { return bounds.height >> row_shift; }
  constexpr int size() const { return (end_word() - first_word()) * rows(); }
  constexpr Word& at(int w, int y) const {
    return words[(w - first_word()) * rows() + ((y - bounds.y) >> row_shift)];
  }
};

// A set of pixels. Bit i of a word is its column i.
using Stencil = WordGrid<uint32_t>;

// The horizontal pass of a separable Euclidean distance transform, for the 32 columns of one word.
struct alignas(8) HiddenWord {
  uint32_t bits;  // the hidden columns
  int16_t left;   // from column 0 to the nearest hidden one before it, up to some limit
  int16_t right;  // likewise, from column 31 to the nearest after it

  // From columns `first` to `last`, which are all hidden or all not, to the nearest that is.
  CUDAFX_PORTABLE int distance(int first, int last) const {
    const uint32_t before = bits << (31 - first);
    const uint32_t after = bits >> last;
    return min(before != 0 ? leading_zeros(before) : left + first,
               after != 0 ? trailing_zeros(after) : right + 31 - last);
  }
  bool operator==(const HiddenWord&) const = default;
};

struct Feather {
  WordGrid<HiddenWord> hidden;
  int clear_distance = 0;  // from this distance on, nothing is left of the effect

  // The vertical pass. It finds the squared distances to the hidden pixels, up to clear_distance,
  // from the pixels of `texel` and of those to its right: `count` texels in all, within one word.
  template <int kMaxCount>
  CUDAFX_PORTABLE std::array<int, kMaxCount> squared_distances(const Rect& texel, int count) const {
    std::array<int, kMaxCount> least{};
    for (int& squared : least) squared = clear_distance * clear_distance;
    int farthest = least[0];
    const auto add_row = [&](const HiddenWord& word, int vertical) {
      farthest = 0;
      for (int i = 0; i < kMaxCount && i < count; ++i) {
        const int first = (texel.x & 31) + i * texel.width;
        const int horizontal = word.distance(first, first + texel.width - 1);
        least[i] = min(least[i], horizontal * horizontal + vertical * vertical);
        farthest = max(farthest, least[i]);
      }
    };
    const HiddenWord* own = &hidden.at(texel.x >> 5, texel.y);
    add_row(*own, 0);
    // The search goes up and then down. `y` is the nearest row of pixels in each chroma block.
    const int block = 1 << hidden.row_shift;
    for (int step = -1; step <= 1; step += 2) {
      const HiddenWord* word = own;
      const int edge = step < 0 ? texel.y : texel.bottom() - 1;
      for (int y = (texel.y & -block) + (step < 0 ? -1 : block);
           (y - edge) * (y - edge) < farthest && hidden.bounds.contains(texel.x, y);
           y += step * block, word += step) {
        // A row that repeats a nearer one can't shorten any distance.
        if (word[step] != *word) add_row(word[step], y - edge);
      }
    }
    return least;
  }
};

// The mask is a set of the frame's pixels, so that all planes can share it. It consists of whole
// chroma blocks, so that no texel is only partly in it.
struct WriteMask {
  Stencil stencil;  // without words, every texel may be written

  // How the patch's texels map to the frame's pixels.
  int x_shift = 0;  // the plane's subsampling
  int y_shift = 0;
  int row_step = 1;   // 2 in a field
  int first_row = 0;  // where the field or eye starts in the whole plane
  int first_column = 0;

  constexpr bool allows_all() const { return stencil.words == nullptr; }

  constexpr Rect pixels_of(int x, int y) const {
    return {(x + first_column) << x_shift, (y * row_step + first_row) << y_shift, 1 << x_shift,
            1 << y_shift};
  }

  // Calls `work(begin, end)` for each writable run of texels in row `y`, from `begin` to `end`. The
  // runs of a stencil also end with each of its words.
  template <class Work>
  CUDAFX_PORTABLE void for_each_run(int y, int begin, int end, const Work& work) const {
    if (allows_all()) return work(begin, end);
    while (begin < end) {
      const Rect pixels = pixels_of(begin, y);
      const uint32_t bits = stencil.at(pixels.x >> 5, pixels.y) >> (pixels.x & 31);
      const bool is_set = (bits & 1) != 0;
      const int length = min(trailing_zeros(is_set ? ~bits : bits), 32 - (pixels.x & 31));
      const int run_end = min(begin + (length >> x_shift), end);
      if (is_set) work(begin, run_end);
      begin = run_end;
    }
  }
};

}  // namespace cudafx::detail::blur
