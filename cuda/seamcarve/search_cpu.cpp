// The seam search on the CPU: one downward sweep, which keeps two rows of keys and stores a
// backpointer for every pixel.
//
// The arithmetic is shared with the kernels, so it isn't written with Highway's vector types.
// Highway compiles the loops for each instruction set, and the compiler vectorises them.

#include <algorithm>
#include <array>
#include <vector>

#include "core/lines.h"
#include "seamcarve/search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "seamcarve/search_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::seamcarve::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The workspace holds the four things below, in this order. The first is a backpointer for each
// pixel: 0, 1 or 2 for arriving from the left, from above or from the right.
uint8_t* backpointers_in(const Search& search, int y) {
  return search.workspace + ptrdiff_t{y} * search.image.pitch;
}

// The strips of the last pass, while the rows still wait for compaction. Otherwise they are empty.
Strips* pending_strips(const Search& search) {
  return reinterpret_cast<Strips*>(backpointers_in(search, search.image.height));
}

// The column at which each strip's seam reaches the last row.
int* seam_ends(const Search& search) {
  return reinterpret_cast<int*>(pending_strips(search) + 1);
}

// The column that each pending strip loses in a row, or the image's width if it loses none.
int16_t* seam_columns_in(const Search& search, int y) {
  return reinterpret_cast<int16_t*>(seam_ends(search) + search.max_strips()) +
         ptrdiff_t{y} * search.max_strips();
}

// Removes the pending seams from one row. The inner strips all have the same width, so they are
// moved with selects, and no branch depends on where their seams are.
void compact_row(const Search& search, int y) {
  const hn::CappedTag<int32_t, kStripWidth> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  const Strips strips = *pending_strips(search);
  const int16_t* seam_columns = seam_columns_in(search, y);
  auto* const pixels = reinterpret_cast<int32_t*>(search.image.row(y));
  int32_t* to = pixels;
  const auto compact_outer = [&](int strip) {
    const int end = strips.end(strip);
    const int seam_x = min<int>(seam_columns[strip], end);
    const int32_t* from = pixels + strips.begin(strip);
    to = to == from ? pixels + seam_x : std::copy(from, from + (seam_x - strips.begin(strip)), to);
    if (seam_x < end) to = std::copy(pixels + seam_x + 1, pixels + end, to);
  };

  compact_outer(0);
  const int last = strips.count() - 1;
  for (int strip = 1, begin = strips.end(0); strip < last; ++strip, begin += kStripWidth) {
    const int seam_x = seam_columns[strip] - begin;
    for (int i = 0; i < kStripWidth; i += lanes) {
      const int32_t* from = pixels + begin + i;
      const auto stays = hn::Lt(hn::Iota(tag, i), hn::Set(tag, seam_x));
      hn::StoreU(hn::IfThenElse(stays, hn::LoadU(tag, from), hn::LoadU(tag, from + 1)), tag,
                 to + i);
    }
    to += kStripWidth - (seam_x < kStripWidth ? 1 : 0);
  }
  if (last > 0) compact_outer(last);
}

// The vectorised loops work in runs of this length.
constexpr int kRun = 64;

// Copies `count` pixels from column `begin` on, and a neighbour on each side. The image's edges are
// replicated.
void copy_short_pixels(const WorkImage& image, int y, int begin, int count,
                       ShortPixel* __restrict to) {
  const WorkPixel* row = image.row(clamp(y, 0, image.height - 1));
  const auto low_bits = [&](ptrdiff_t x) { return static_cast<uint16_t>(row[x].bits); };
  to[-1].bits = low_bits(max(begin - 1, 0));
  const auto copy = [&](ptrdiff_t first, int run = kRun) HWY_ATTR {
    for (int x = 0; x < run; ++x) to[first + x].bits = low_bits(begin + first + x);
  };
  if (!for_each_run(count, kRun, copy)) copy(0, count);
  to[count].bits = low_bits(min(begin + count, image.width - 1));
}

// Advances `count` keys by one row. walls[x] is kUnreachable where a strip ends between x - 1 and
// x, and otherwise 0. The rows and `above` are also read at -1 and at `count`.
template <CostPolicy Model, class Key = Model::Key>
HWY_INLINE void sweep_run(const std::array<const ShortPixel*, 3>& rows, const WorkPixel* pixels,
                          const Key* above, const Key* walls, int count, Key* __restrict keys,
                          uint8_t* __restrict backpointers) {
  for (int x = 0; x < count; ++x) {
    auto cost = Model::pixel_cost(rows[0] + x, rows[1] + x, rows[2] + x);
    if constexpr (Model::kCountsProtected) cost |= pixels[x].is_protected() ? 1 : 0;
    const Key least = Model::best_predecessor(cost, max(above[x - 1], walls[x]), above[x] | 1,
                                              max(above[x + 1] | 2, walls[x + 1]));
    backpointers[x] = least & 3;
    keys[x] = (least & ~Key{3}) + Model::own_key(cost);
  }
}

// Sweeps adjacent strips together, as one wide row with walls between them. Pixel costs are
// computed as the sweep reaches them, so they never leave the cache.
template <CostPolicy Model>
void sweep_strips(const Cpu& cpu, const Search& search, const Strips& strips, int first_strip,
                  int end_strip) {
  using Key = Model::Key;
  const WorkImage& image = search.image;
  const int begin = strips.begin(first_strip);
  const int count = strips.end(end_strip - 1) - begin;
  Lines<Key> key_rows(3, count);
  Lines<ShortPixel> pixel_rows(3, count);
  Key* walls = key_rows[0];
  Key* above = key_rows[1];
  Key* keys = key_rows[2];
  std::array rows{pixel_rows[0], pixel_rows[1], pixel_rows[2]};
  for (int strip = first_strip; strip < end_strip; ++strip)
    walls[strips.begin(strip) - begin] = walls[strips.end(strip) - begin] = Model::kUnreachable;
  const bool compacts = pending_strips(search)->width > 0;

  for (int y = -2; y < image.height; ++y) {
    cpu.throw_if_cancelled();
    rows = {rows[1], rows[2], rows[0]};
    if (compacts && y + 2 < image.height) compact_row(search, y + 2);
    copy_short_pixels(image, y + 1, begin, count, rows.back());
    if (y < 0) continue;
    const WorkPixel* pixels = image.row(y) + begin;
    uint8_t* backpointers = backpointers_in(search, y) + begin;
    const ptrdiff_t pitch = image.pitch;
    const auto advance = [=](ptrdiff_t x, int run = kRun) HWY_ATTR {
      // The arithmetic hides the latency of fetching the rows to come.
      prefetch(pixels + 3 * pitch + x, run * int{sizeof(WorkPixel)});
      __builtin_prefetch(backpointers + pitch + x, 1, 2);
      sweep_run<Model>({rows[0] + x, rows[1] + x, rows[2] + x}, pixels + x, above + x, walls + x,
                       run, keys + x, backpointers + x);
    };
    if (!for_each_run(count, kRun, advance)) advance(0, count);
    std::swap(above, keys);
  }

  for (int strip = first_strip; strip < end_strip; ++strip) {
    const Key* first = above + (strips.begin(strip) - begin);
    const Key* least = std::min_element(first, first + (strips.end(strip) - strips.begin(strip)));
    search.strip_costs[strip] = *least >> 8;
    seam_ends(search)[strip] = strips.begin(strip) + static_cast<int>(least - first);
  }
}

void sweep(const Cpu& cpu, const Search& search, const Strips& strips, int first_strip,
           int end_strip) {
  dispatch_cost_model(search, [&]<class Model>() {
    sweep_strips<Model>(cpu, search, strips, first_strip, end_strip);
  });
}

}  // namespace cudafx::detail::seamcarve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::seamcarve {

using namespace HWY_NAMESPACE;
HWY_EXPORT(sweep);
HWY_EXPORT(compact_row);

size_t workspace_bytes(Cpu& /*cpu*/, const Search& search) {
  const size_t strips = search.max_strips();
  return search.image.height * (search.image.pitch + strips * sizeof(int16_t)) + sizeof(Strips) +
         strips * sizeof(int);
}

void begin_passes(const Search& search) {
  *pending_strips(search) = {};
}

void compact_rows(Cpu& cpu, const Search& search) {
  if (pending_strips(search)->width == 0) return;
  cpu.for_each_row({search.image.width, search.image.height},
                   [&](int y) { HWY_DYNAMIC_DISPATCH(compact_row)(search, y); });
  *pending_strips(search) = {};
}

void find_seams(Cpu& cpu, const Search& search, const Strips& strips) {
  const Size extent{strips.strip_width * search.image.height, strips.count()};
  // Only a thread that sweeps whole rows can compact them on its way.
  if (cpu.threads_for(extent) > 1) compact_rows(cpu, search);
  cpu.split_rows(extent, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(sweep)(cpu, search, strips, begin, end);
  });
  *pending_strips(search) = {};
}

void remove_seams(Cpu& /*cpu*/, const Search& search, const Strips& strips, int count) {
  const WorkImage& image = search.image;
  std::vector<int> selected;
  for (int strip = 0; strip < strips.count(); ++strip) {
    if (rank_of(search.strip_costs, strips.count(), strip) >= count) continue;
    selected.push_back(strip);
    search.record_violation(search.strip_costs[strip], strips);
  }
  // The seams are backtracked side by side, so that their cache misses overlap.
  int* const columns = seam_ends(search);
  for (int y = image.height - 1; y >= 0; --y) {
    int16_t* seam_columns = seam_columns_in(search, y);
    std::fill_n(seam_columns, strips.count(), image.width);
    for (const int strip : selected) {
      __builtin_prefetch(backpointers_in(search, max(y - 8, 0)) + columns[strip]);
      seam_columns[strip] = static_cast<int16_t>(columns[strip]);
      columns[strip] += backpointers_in(search, y)[columns[strip]] - 1;
    }
  }
  *pending_strips(search) = strips;
}

}  // namespace cudafx::detail::seamcarve
#endif
