// The seam search on the CPU. Costs roll down through two lines of keys; what is kept of each cell
// is which way its cheapest path came from. The arithmetic is shared with the kernels, so it is not
// written in vectors: Highway compiles the loops for each target, and the compiler vectorises them.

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
namespace cudafx::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The working memory starts with a byte for each cell: 0, 1 or 2 for arriving from the left, above
// or the right.
uint8_t* turns_in(const Search& search, int y) {
  return search.work + ptrdiff_t{y} * search.sheet.pitch;
}

// The bands of the last pass, for as long as the sheet still has its seams. Otherwise empty.
Bands* unclosed(const Search& search) {
  return reinterpret_cast<Bands*>(turns_in(search, search.sheet.lines));
}

// Where each band's seam ends.
int* band_ends(const Search& search) {
  return reinterpret_cast<int*>(unclosed(search) + 1);
}

// The column that each of the unclosed bands loses in a line, or one beyond it.
int16_t* gaps_in(const Search& search, int y) {
  return reinterpret_cast<int16_t*>(band_ends(search) + search.most_bands()) +
         ptrdiff_t{y} * search.most_bands();
}

// The inner bands are all alike, and no branch depends on where their seams are.
void close_gaps(const Search& search, int y) {
  const hn::CappedTag<int32_t, Bands::kNarrow> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  const Bands bands = *unclosed(search);
  const int16_t* gaps = gaps_in(search, y);
  auto* const spots = reinterpret_cast<int32_t*>(search.sheet.line(y));
  int32_t* to = spots;
  const auto close_outer = [&](int band) {
    const int end = bands.end(band);
    const int gap = min<int>(gaps[band], end);
    const int32_t* from = spots + bands.begin(band);
    to = to == from ? spots + gap : std::copy(from, from + (gap - bands.begin(band)), to);
    if (gap < end) to = std::copy(spots + gap + 1, spots + end, to);
  };

  close_outer(0);
  const int last = bands.count() - 1;
  for (int band = 1, begin = bands.end(0); band < last; ++band, begin += Bands::kNarrow) {
    const int gap = gaps[band] - begin;
    for (int i = 0; i < Bands::kNarrow; i += lanes) {
      const int32_t* from = spots + begin + i;
      const auto stays = hn::Lt(hn::Iota(tag, i), hn::Set(tag, gap));
      hn::StoreU(hn::IfThenElse(stays, hn::LoadU(tag, from), hn::LoadU(tag, from + 1)), tag,
                 to + i);
    }
    to += Bands::kNarrow - (gap < Bands::kNarrow ? 1 : 0);
  }
  if (last > 0) close_outer(last);
}

// Calls `work(first, count)` in runs of one length, which spares the compiler's loops their slow
// ends. The last run overlaps the one before.
template <class Work>
HWY_INLINE void in_runs(int count, const Work& work) {
  constexpr int kRun = 64;
  if (count < kRun) return work(0, count);
  for (int first = 0; first < count; first += kRun) work(min(first, count - kRun), kRun);
}

// Copies `count` spots from `begin` on, and their two neighbours. The sheet's edges repeat.
void copy_shades(const Sheet& sheet, int y, int begin, int count, Shade* __restrict shades) {
  const Spot* line = sheet.line(clamp(y, 0, sheet.lines - 1));
  const auto shade = [&](ptrdiff_t x) { return static_cast<uint16_t>(line[x].bits); };
  shades[-1].bits = shade(max(begin - 1, 0));
  in_runs(count, [&](ptrdiff_t first, int run) HWY_ATTR {
    for (int x = 0; x < run; ++x) shades[first + x].bits = shade(begin + first + x);
  });
  shades[count].bits = shade(min(begin + count, sheet.length - 1));
}

// walls[x] is what it costs at least to step between x - 1 and x. Shades and keys are read one
// before and one beyond their `count`.
template <class C, class Key = C::Key>
HWY_INLINE void descend_run(const std::array<const Shade*, 3>& shades, const Spot* spots,
                            const Key* above, const Key* walls, int count, Key* __restrict keys,
                            uint8_t* __restrict turns) {
  for (int x = 0; x < count; ++x) {
    auto cell = C::cell(shades[0] + x, shades[1] + x, shades[2] + x);
    if constexpr (C::kProtects) cell |= spots[x].is_protected() ? 1 : 0;
    const Key least = C::cheapest(cell, max(above[x - 1], walls[x]), above[x] | 1,
                                  max(above[x + 1] | 2, walls[x + 1]));
    turns[x] = least & 3;
    keys[x] = (least & ~Key{3}) + C::own(cell);
  }
}

// Neighbouring bands go down together, as one long line with walls between them. Cells are priced
// as they are reached, and so never leave the cache.
template <class C>
void descend_bands(const Cpu& cpu, const Search& search, const Bands& bands, int first_band,
                   int end_band) {
  using Key = C::Key;
  const Sheet& sheet = search.sheet;
  const int begin = bands.begin(first_band);
  const int count = bands.end(end_band - 1) - begin;
  Lines<Key> key_lines(3, count);
  Lines<Shade> shade_lines(3, count);
  Key* walls = key_lines[0];
  Key* above = key_lines[1];
  Key* keys = key_lines[2];
  std::array shades{shade_lines[0], shade_lines[1], shade_lines[2]};
  for (int band = first_band; band < end_band; ++band)
    walls[bands.begin(band) - begin] = walls[bands.end(band) - begin] = C::kUnreachable;
  const bool closes_lines = unclosed(search)->length > 0;

  for (int y = -2; y < sheet.lines; ++y) {
    cpu.throw_if_cancelled();
    shades = {shades[1], shades[2], shades[0]};
    if (closes_lines && y + 2 < sheet.lines) close_gaps(search, y + 2);
    copy_shades(sheet, y + 1, begin, count, shades.back());
    if (y < 0) continue;
    const Spot* spots = sheet.line(y) + begin;
    uint8_t* turns = turns_in(search, y) + begin;
    const ptrdiff_t pitch = sheet.pitch;
    in_runs(count, [=](ptrdiff_t x, int run) HWY_ATTR {
      // The arithmetic hides the wait for the next line.
      prefetch(spots + 3 * pitch + x, run * int{sizeof(Spot)});
      __builtin_prefetch(turns + pitch + x, 1, 2);
      descend_run<C>({shades[0] + x, shades[1] + x, shades[2] + x}, spots + x, above + x, walls + x,
                     run, keys + x, turns + x);
    });
    std::swap(above, keys);
  }

  for (int band = first_band; band < end_band; ++band) {
    const Key* first = above + (bands.begin(band) - begin);
    const Key* least = std::min_element(first, first + (bands.end(band) - bands.begin(band)));
    search.band_costs[band] = *least >> 8;
    band_ends(search)[band] = bands.begin(band) + static_cast<int>(least - first);
  }
}

void descend(const Cpu& cpu, const Search& search, const Bands& bands, int first_band,
             int end_band) {
  with_costs(search,
             [&]<class C>() { descend_bands<C>(cpu, search, bands, first_band, end_band); });
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

using HWY_NAMESPACE::band_ends;
using HWY_NAMESPACE::gaps_in;
using HWY_NAMESPACE::turns_in;
using HWY_NAMESPACE::unclosed;
HWY_EXPORT(descend);
HWY_EXPORT(close_gaps);

size_t search_bytes(Cpu& /*cpu*/, const Search& search) {
  const size_t bands = search.most_bands();
  return search.sheet.lines * (search.sheet.pitch + bands * sizeof(int16_t)) + sizeof(Bands) +
         bands * sizeof(int);
}

void begin_passes(const Search& search) {
  *unclosed(search) = {};
}

void close_lines(Cpu& cpu, const Search& search) {
  if (unclosed(search)->length == 0) return;
  cpu.for_each_row({search.sheet.length, search.sheet.lines},
                   [&](int y) { HWY_DYNAMIC_DISPATCH(close_gaps)(search, y); });
  *unclosed(search) = {};
}

void find_seams(Cpu& cpu, const Search& search, const Bands& bands) {
  const Size extent{bands.width * search.sheet.lines, bands.count()};
  // Only a thread that has whole lines can close them on its way.
  if (cpu.threads_for(extent) > 1) close_lines(cpu, search);
  cpu.split_rows(extent, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(descend)(cpu, search, bands, begin, end);
  });
  *unclosed(search) = {};
}

void remove_seams(Cpu& /*cpu*/, const Search& search, const Bands& bands, int count) {
  const Sheet& sheet = search.sheet;
  std::vector<int> taken;
  for (int band = 0; band < bands.count(); ++band) {
    if (rank_of(search.band_costs, bands.count(), band) >= count) continue;
    taken.push_back(band);
    search.note_harm(search.band_costs[band], bands);
  }
  // The seams climb side by side, so that their cache misses overlap.
  int* const places = band_ends(search);
  for (int y = sheet.lines - 1; y >= 0; --y) {
    int16_t* gaps = gaps_in(search, y);
    std::fill_n(gaps, bands.count(), sheet.length);
    for (const int band : taken) {
      __builtin_prefetch(turns_in(search, max(y - 8, 0)) + places[band]);
      gaps[band] = static_cast<int16_t>(places[band]);
      places[band] += turns_in(search, y)[places[band]] - 1;
    }
  }
  *unclosed(search) = bands;
}

}  // namespace cudafx
#endif
