// Rasterises the groups of a redaction into stencils that don't overlap, so that no pixel is
// written twice, and takes the horizontal distances for its feather. Both back ends run the same
// code.
//
// Rows are independent, so the frame is cut into bands of rows. A band goes through the groups from
// the strongest to the weakest. It paints a group's primitives into a bitmap, and the group gets
// those pixels that no group before it has taken. Primitives are convex, so each covers one run of
// any row, even when it is dilated.
#pragma once

#include "core/backends.h"
#include "redact/groups.h"
#include "redact/shapes.h"

namespace cudafx::detail::redact {

// What becomes of the regions. The feather lies on the side that shows, so it is outside regions
// that are hidden, and inside those that are revealed.
enum class Purpose : uint8_t { Hide, Reveal };

// Gives the groups their stencils, which include their feather and are borrowed from `scratch`.
blur::Feather rasterise(Scratch& scratch, const ChromaGrid& grid, Groups& shapes, Purpose purpose,
                        int feather);

// The threads that share a band: a block on the GPU, and a single thread on the CPU.
template <class T>
concept RasterTeam = requires(const T team, int index, void (*work)(int), uint32_t word) {
  team.for_each(index, index, work);  // calls `work` for a range, and ends with a barrier
  team.set_bits(word, word);          // an OR that is atomic within the team
};

struct Raster {
  static constexpr int kBitmaps = 3;

  ChromaGrid grid;
  Purpose purpose;
  Size dilation;  // by how much a stencil exceeds its group's regions
  // The output for a feather, if it has words. Its bounds are those of the whole raster.
  blur::Feather feather;

  constexpr blur::Stencil band(int first_row, int rows) const {
    const auto& [words, all, shift] = feather.hidden;
    return {nullptr, {all.x, all.y + (first_row << shift), all.width, rows << shift}, shift};
  }

  // `own` is a band(), whose words are working memory: kBitmaps such bitmaps, all zero.
  template <RasterTeam Team>
  CUDAFX_PORTABLE void run(const Team& team, const blur::Stencil& own,
                           std::span<const Group> groups, const Primitive* primitives) const {
    const blur::Stencil taken{own.words + own.size(), own.bounds, own.row_shift};
    const blur::Stencil regions{taken.words + own.size(), own.bounds, own.row_shift};
    // Calls `work(w, y)` for the words of the band that lie in another grid.
    const auto for_each_word = [&](const auto& other, const auto& work) {
      const Rect part = other.bounds.intersection(own.bounds);
      team.for_each(other.first_word(), other.end_word(), [&](int w) {
        for (int y = part.y; y < part.bottom(); y += grid.block.height) work(w, y);
      });
    };

    for (const Group& group : groups) {
      if (!group.bounds.meets(own.bounds)) continue;
      team.for_each(group.first_primitive, group.end_primitive, [&](int i) {
        paint(team, own, primitives[i], dilation);
        if (!dilation.empty()) paint(team, regions, primitives[i], {});
      });
      const blur::Stencil stencil = group.stencil;
      for_each_word(stencil, [&](int w, int y) {
        if (stencil.words != nullptr) stencil.at(w, y) = own.at(w, y) & ~taken.at(w, y);
        taken.at(w, y) |= own.at(w, y);
        own.at(w, y) = 0;
      });
    }
    if (feather.hidden.words == nullptr) return;

    for_each_word(own, [&](int w, int y) {
      const auto hidden = [&](int at) {
        const bool is_drawn = at >= own.first_word() && at < own.end_word();
        if (purpose == Purpose::Hide) return is_drawn ? regions.at(at, y) : 0;
        return ~(is_drawn ? taken.at(at, y) : 0) & bits_between(0, grid.frame.width, at);
      };
      const auto gap = [&](int step) {
        int columns = 1;
        for (int at = w + step; columns < feather.clear_distance; at += step, columns += 32) {
          if (const uint32_t bits = hidden(at); bits != 0)
            return columns + (step < 0 ? blur::leading_zeros(bits) : blur::trailing_zeros(bits));
        }
        return columns;
      };
      feather.hidden.at(w, y) = {hidden(w), int16_t(gap(-1)), int16_t(gap(1))};
    });
  }

 private:
  // The bits of word `w` that stand for the columns from `begin` to `end`.
  static constexpr uint32_t bits_between(int begin, int end, int w) {
    const auto bit = [w](int x) { return uint64_t{1} << clamp(x - 32 * w, 0, 32); };
    return static_cast<uint32_t>(bit(end) - bit(begin));
  }

  CUDAFX_PORTABLE void paint(const RasterTeam auto& team, const blur::Stencil band,
                             const Primitive primitive, Size by) const {
    const auto fill = [&](const Rect& rect) {
      const int rows = rect.height >> band.row_shift;
      for (int w = rect.x >> 5; 32 * w < rect.right(); ++w) {
        const uint32_t bits = bits_between(rect.x, rect.right(), w);
        uint32_t* column = &band.at(w, rect.y);
        for (int i = 0; i < rows; ++i) team.set_bits(column[i], bits);
      }
    };
    const Rect shown = primitive.box.intersection(grid.frame);
    const Rect bounds = grid.cover(shown.grown(by)).intersection(band.bounds);
    if (bounds.empty()) return;
    if (primitive.shape == Shape::Rectangle) return fill(bounds);
    for (int y = bounds.y; y < bounds.bottom(); y += grid.block.height) {
      // Of the rows that dilate into this one, the nearest to the centre contains all the others.
      const Rect row{bounds.x, y, bounds.width, grid.block.height};
      const Rect near = row.grown(by).intersection(shown);
      const int widest =
          clamp(primitive.box.y + primitive.box.height / 2, near.y, near.bottom() - 1);
      const Rect run = ellipse_row(primitive.box, widest).intersection(shown);
      if (!run.empty()) fill(grid.cover(run.grown(by)).intersection(row));
    }
  }
};

void run_raster(Cpu& cpu, const Raster& raster, const Groups& shapes);
void run_raster(Gpu& gpu, const Raster& raster, const Groups& shapes);

}  // namespace cudafx::detail::redact
