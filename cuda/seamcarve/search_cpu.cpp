// The seam search on the CPU. Costs roll down through two lines of keys; what is kept of each cell
// is which way its cheapest path came from. The arithmetic is shared with the kernels, so it is not
// written in vectors: Highway compiles the loops for each target, and the compiler vectorises them.

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "seamcarve/search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "seamcarve/search_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Per cell: 0, 1 or 2 for arriving from the left, above or the right. After those, where each
// band's seam ends.
uint8_t* turns_in(const Search& search, int y) {
  return search.work + ptrdiff_t{y} * search.sheet.pitch;
}

int* band_ends(const Search& search) {
  return reinterpret_cast<int*>(turns_in(search, search.sheet.lines));
}

// Calls `work(first, count)` in runs of one length, which spares the compiler's loops their slow
// ends. The last run overlaps the one before.
template <class Work>
HWY_INLINE void in_runs(int count, const Work& work) {
  constexpr int kRun = 64;
  if (count < kRun) return work(0, count);
  for (int first = 0; first < count; first += kRun) work(lesser(first, count - kRun), kRun);
}

// Copies `count` spots from `begin` on, between their neighbours. The sheet's edges repeat.
void copy_shades(const Sheet& sheet, int y, int begin, int count, Shade* __restrict shades) {
  const Spot* line = sheet.line(clamp(y, 0, sheet.lines - 1));
  const auto shade = [&](int x) { return static_cast<uint16_t>(line[x].bits); };
  shades[0].bits = shade(greater(begin - 1, 0));
  const Spot* next = sheet.line(clamp(y + 1, 0, sheet.lines - 1)) + begin;
  in_runs(count, [&](ptrdiff_t first, int run) HWY_ATTR {
    for (int x = 0; x < run; x += 16) __builtin_prefetch(next + first + x);
    for (int x = 0; x < run; ++x)
      shades[first + x + 1].bits = static_cast<uint16_t>(line[begin + first + x].bits);
  });
  shades[count + 1].bits = shade(lesser(begin + count, sheet.length - 1));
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
    const Key least = C::cheapest(cell, greater(above[x - 1], walls[x]), above[x] | 1,
                                  greater(above[x + 1] | 2, walls[x + 1]));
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
  std::vector<Key> walls(count + 1);
  for (int band = first_band; band < end_band; ++band)
    walls[bands.begin(band) - begin] = walls[bands.end(band) - begin] = C::kUnreachable;
  std::vector<Key> above(count + 2);
  std::vector<Key> keys(count + 2);
  std::array<std::vector<Shade>, 3> shades;
  shades.fill(std::vector<Shade>(count + 2));

  for (int y = -2; y < sheet.lines; ++y) {
    cpu.throw_if_cancelled();
    std::ranges::rotate(shades, shades.begin() + 1);
    copy_shades(sheet, y + 1, begin, count, shades.back().data());
    if (y < 0) continue;
    const std::array lines{&shades[0][1], &shades[1][1], &shades[2][1]};
    in_runs(count, [&, turns = turns_in(search, y) + begin](ptrdiff_t x, int run) HWY_ATTR {
      descend_run<C>({lines[0] + x, lines[1] + x, lines[2] + x}, sheet.line(y) + begin + x,
                     &above[x + 1], &walls[x], run, &keys[x + 1], turns + x);
    });
    std::swap(above, keys);
  }

  for (int band = first_band; band < end_band; ++band) {
    const Key* first = &above[1 + bands.begin(band) - begin];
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

// A band at a time, so that no branch depends on where a seam is. `gaps` has a column for each
// band, beyond it if it loses nothing.
void close_gaps(Spot* line, const Bands& all, const int16_t* gaps) {
  const hn::CappedTag<int32_t, Bands::kNarrow> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  const Bands bands = all;
  auto* spots = reinterpret_cast<int32_t*>(line);
  int32_t* to = spots;
  for (int band = 0, count = bands.count(); band < count; ++band) {
    const int begin = bands.begin(band);
    const int end = bands.end(band);
    const int gap = gaps[band];
    if (end - begin == Bands::kNarrow && end < bands.length) {
      for (int i = 0; i < Bands::kNarrow; i += lanes) {
        const auto stays = hn::Lt(hn::Iota(tag, 0), hn::Set(tag, gap - begin - i));
        hn::StoreU(hn::IfThenElse(stays, hn::LoadU(tag, spots + begin + i),
                                  hn::LoadU(tag, spots + begin + i + 1)),
                   tag, to + i);
      }
    } else {
      if (band > 0) std::memmove(to, spots + begin, (lesser(gap, end) - begin) * sizeof(Spot));
      if (gap < end) std::copy(spots + gap + 1, spots + end, to + (gap - begin));
    }
    to += end - begin - (gap < end ? 1 : 0);
  }
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

using HWY_NAMESPACE::band_ends;
using HWY_NAMESPACE::turns_in;
HWY_EXPORT(descend);
HWY_EXPORT(close_gaps);

size_t search_bytes(Cpu& /*cpu*/, const Search& search) {
  return static_cast<size_t>(search.sheet.lines) * search.sheet.pitch +
         search.most_bands() * sizeof(int);
}

void find_seams(Cpu& cpu, const Search& search, const Bands& bands) {
  const Sheet& sheet = search.sheet;
  cpu.split_rows({bands.width * sheet.lines, bands.count()}, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(descend)(cpu, search, bands, begin, end);
  });
}

void remove_seams(Cpu& cpu, const Search& search, const Bands& bands, int count) {
  const Sheet& sheet = search.sheet;
  const ptrdiff_t band_count = bands.count();
  std::vector<int> taken;
  for (int band = 0; band < band_count; ++band) {
    if (rank_of(search.band_costs, bands.count(), band) >= count) continue;
    taken.push_back(band);
    search.note_harm(search.band_costs[band], bands);
  }
  Scratch scratch(cpu);
  auto* gaps = scratch.array<int16_t>(static_cast<size_t>(sheet.lines) * search.most_bands());
  std::fill_n(gaps, sheet.lines * band_count, sheet.length);
  // The seams climb side by side, so that their cache misses overlap.
  int* const places = band_ends(search);
  for (int y = sheet.lines - 1; y >= 0; --y) {
    for (const int band : taken) {
      __builtin_prefetch(turns_in(search, greater(y - 8, 0)) + places[band]);
      gaps[y * band_count + band] = static_cast<int16_t>(places[band]);
      places[band] += turns_in(search, y)[places[band]] - 1;
    }
  }
  cpu.for_each_row({sheet.length, sheet.lines}, [&](int y) {
    HWY_DYNAMIC_DISPATCH(close_gaps)(sheet.line(y), bands, gaps + y * band_count);
  });
}

}  // namespace cudafx
#endif
