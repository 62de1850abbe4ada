// The seam search on the CPU. Costs roll down through two lines of keys; what is kept of each cell
// is which way its cheapest path came from. The arithmetic is shared with the kernels, so it is not
// written in vectors: Highway compiles the loops for each target, and the compiler vectorises them.

#include <algorithm>
#include <vector>

#include "seamcarve/search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "seamcarve/search_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {

// Per cell: 0, 1 or 2 for arriving from the left, above or the right. After those, where each
// band's seam ends.
uint8_t* turns_in(const Search& search, int y) {
  return search.work + ptrdiff_t{y} * search.sheet.pitch;
}

int* band_ends(const Search& search) {
  return reinterpret_cast<int*>(turns_in(search, search.sheet.lines));
}

template <class C>
void price_line(const Sheet& sheet, int y, typename C::Cell* __restrict cells) {
  const Spot* above = sheet.line(greater(y - 1, 0));
  const Spot* line = sheet.line(y);
  const Spot* below = sheet.line(lesser(y + 1, sheet.lines - 1));
  const int last = sheet.length - 1;
  cells[0] = C::cell(above, line, below, 0, 0, lesser(1, last));
  for (int x = 1; x < last; ++x) cells[x] = C::cell(above, line, below, x - 1, x, x + 1);
  cells[last] = C::cell(above, line, below, greater(last - 1, 0), last, last);
}

// `above` may be read one before and one beyond its `count` keys.
template <class C, class Key = C::Key>
void descend_line(const typename C::Cell* __restrict cells, const Key* __restrict above, int count,
                  Key* __restrict keys, uint8_t* __restrict turns) {
  for (int x = 0; x < count; ++x) {
    const Key least = C::cheapest(cells[x], above[x - 1], above[x] | 1, above[x + 1] | 2);
    turns[x] = least & 3;
    keys[x] = (least & ~Key{3}) + C::own(cells[x]);
  }
}

// The lines of keys have an unreachable one on each side of every band.
template <class C>
void descend_bands(const Cpu& cpu, const Search& search, const Bands& bands, int first_band,
                   int end_band) {
  using Key = C::Key;
  const auto place = [&](int band) {
    return bands.begin(band) - bands.begin(first_band) + band - first_band + 1;
  };
  const int size = bands.end(end_band - 1) - bands.begin(first_band) + end_band - first_band + 1;
  std::vector<Key> above(size, C::kUnreachable);
  for (int band = first_band; band < end_band; ++band) {
    std::fill_n(&above[place(band)], bands.end(band) - bands.begin(band), 0);
  }
  std::vector<Key> keys = above;

  for (int y = 0; y < search.sheet.lines; ++y) {
    cpu.throw_if_cancelled();
    const auto* cells =
        static_cast<const C::Cell*>(search.cells) + ptrdiff_t{y} * search.sheet.pitch;
    for (int band = first_band; band < end_band; ++band) {
      const int x = bands.begin(band);
      descend_line<C>(cells + x, &above[place(band)], bands.end(band) - x, &keys[place(band)],
                      turns_in(search, y) + x);
    }
    std::swap(above, keys);
  }

  for (int band = first_band; band < end_band; ++band) {
    const Key* first = &above[place(band)];
    const Key* least = std::min_element(first, first + (bands.end(band) - bands.begin(band)));
    search.band_costs[band] = *least >> 8;
    band_ends(search)[band] = bands.begin(band) + static_cast<int>(least - first);
  }
}

void price(const Search& search, int y) {
  with_costs(search, [&]<class C>() {
    auto* cells = static_cast<C::Cell*>(search.cells);
    price_line<C>(search.sheet, y, cells + ptrdiff_t{y} * search.sheet.pitch);
  });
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
using HWY_NAMESPACE::turns_in;
HWY_EXPORT(price);
HWY_EXPORT(descend);

size_t search_bytes(Cpu& /*cpu*/, const Search& search) {
  return static_cast<size_t>(search.sheet.lines) * search.sheet.pitch +
         search.most_bands() * sizeof(int);
}

void find_seams(Cpu& cpu, const Search& search, const Bands& bands) {
  const Sheet& sheet = search.sheet;
  cpu.for_each_row({sheet.length, sheet.lines},
                   [&](int y) { HWY_DYNAMIC_DISPATCH(price)(search, y); });
  cpu.split_rows({bands.width * sheet.lines, bands.count()}, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(descend)(cpu, search, bands, begin, end);
  });
}

void remove_seams(Cpu& cpu, const Search& search, const Bands& bands, int count) {
  const Sheet& sheet = search.sheet;
  int16_t* seam = search.seams;
  for (int band = 0; band < bands.count(); ++band) {
    if (rank_of(search.band_costs, bands.count(), band) >= count) continue;
    int x = band_ends(search)[band];
    for (int y = sheet.lines - 1; y >= 0; --y) {
      seam[y] = static_cast<int16_t>(x);
      x += turns_in(search, y)[x] - 1;
    }
    seam += sheet.lines;
  }

  cpu.for_each_row({sheet.length, sheet.lines}, [&](int y) {
    const auto gap = [&](int i) {
      return i < count ? search.seams[i * sheet.lines + y] : sheet.length;
    };
    Spot* line = sheet.line(y);
    for (int i = 0; i < count; ++i)
      std::copy(line + gap(i) + 1, line + gap(i + 1), line + gap(i) - i);
  });
}

}  // namespace cudafx
#endif
