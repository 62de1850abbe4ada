// Filters one channel on the CPU, into a tile of floats. The guard is as in picture/rows-inl.h.
//
// Down the columns, a vector is neighbouring samples of a row. A band of rows is then transposed,
// so that across the rows a vector is part of one column: both directions are then a weight times
// a vector, at any ratio. Turning skips the transposition back. Enlarging needs none, since the
// sources of a vector of outputs fit in a vector, and are shuffled there.

#if defined(CUDAFX_RESAMPLE_FILTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDAFX_RESAMPLE_FILTER_INL_H
#undef CUDAFX_RESAMPLE_FILTER_INL_H
#else
#define CUDAFX_RESAMPLE_FILTER_INL_H
#endif

#include <algorithm>

#include "core/lines.h"
#include "picture/rows-inl.h"
#include "resample/taps.h"

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {

using Vector = hn::Vec<RowFloats>;

inline constexpr int kBandVectors = 2;
inline constexpr int kStripVectors = 4;
inline constexpr int kStripPitch = kStripVectors * kMostLanes;
// Both sides divide by any number of lanes. A turned tile reads down its width.
inline constexpr Size kTile{kLongestRow, kMostLanes* kBandVectors};
inline constexpr Size kTurnedTile{128, 64};
// What enlarging reads for a tile, with room for the longest filter and for whole vectors.
inline constexpr int kWidePitch = kTile.width + 3 * kMostLanes;
inline constexpr int kWideFloats = kWidePitch * (kTile.height + 12);

constexpr Size tile_for(const PassDescriptor& desc) {
  return desc.transposes ? kTurnedTile : kTile;
}

// A square of as many rows as there are lanes. Each round deals out even and odd lanes.
HWY_INLINE void transpose(const float* from, ptrdiff_t from_pitch, float* to, ptrdiff_t to_pitch) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(from_pitch + to_pitch);
  *to = *from;
#else
  const RowFloats floats;
  const ptrdiff_t lanes = row_lanes();
  HWY_ALIGN float between[4][kMostLanes * kMostLanes];  // NOLINT(*-c-arrays)
#pragma GCC unroll 4
  for (int round = 0; 2 << round <= lanes; ++round) {
    const bool is_last = 2 << round == lanes;
    float* next = is_last ? to : between[round];
    const ptrdiff_t next_pitch = is_last ? to_pitch : lanes;
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < lanes / 2; ++i) {
      const Vector first = hn::LoadU(floats, from + 2 * i * from_pitch);
      const Vector second = hn::LoadU(floats, from + (2 * i + 1) * from_pitch);
      hn::StoreU(hn::ConcatEven(floats, second, first), floats, next + i * next_pitch);
      hn::StoreU(hn::ConcatOdd(floats, second, first), floats, next + (i + lanes / 2) * next_pitch);
    }
    from = next;
    from_pitch = next_pitch;
  }
#endif
}

// Several sums at once, since each step of one has to wait for the last. They are parameters
// because vectors can't be in arrays.
template <int kCount, class AddTap, class Finish>
HWY_INLINE void sum_at_once(ptrdiff_t taps, const AddTap& add_tap, const Finish& finish,
                            auto... sums) {
  if constexpr (sizeof...(sums) < kCount) {
    sum_at_once<kCount>(taps, add_tap, finish, hn::Zero(RowFloats()), sums...);
  } else {
    int i = 0;
    for (ptrdiff_t tap = 0; tap < taps; ++tap, i = 0) ((sums = add_tap(i++, tap, sums)), ...);
    (finish(i++, sums), ...);
  }
}

// A few vectors of the even output row `y` and the next, from rows that start at `first_row`.
HWY_INLINE void sum_two_rows(const Taps& down, int y, const float* from, int first_row,
                             ptrdiff_t from_pitch, float* to, ptrdiff_t to_pitch) {
  const RowFloats floats;
  const ptrdiff_t lanes = row_lanes();
  const float* weights = down.table + y;
  const ptrdiff_t table_pitch = down.pitch();
  from += (down.firsts[y] - first_row) * from_pitch;
  sum_at_once<2 * kStripVectors>(
      down.taps,
      [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
        return hn::MulAdd(hn::Set(floats, weights[tap * table_pitch + i % 2]),
                          load_once(from + tap * from_pitch + i / 2 * lanes), sum);
      },
      [&](int i, Vector sum)
          HWY_ATTR { hn::Store(sum, floats, to + i % 2 * to_pitch + i / 2 * lanes); });
}

enum class Reading : uint8_t { Plain, Inverted, Weights, Weighted };

class ChannelFilter {
 public:
  // The rows of a tile are `pitch` apart.
  ChannelFilter(const Cpu& cpu, const TabledPass& pass, ptrdiff_t pitch)
      : cpu_(cpu), pass_(pass), desc_(pass.desc), pitch_(pitch) {
    size_t strip_floats = kWideFloats;
    size_t columns_floats = kWideFloats;
    const int band = kBandVectors * kMostLanes;
    const int outputs = desc_.transposes ? kTurnedTile.height : kTile.width;
    for (const auto& [x, y, enlarges] : pass.filters) {
      strip_floats = max(strip_floats, size_t{kStripPitch} * y.most_sources(band));
      columns_floats = max(columns_floats, size_t{band} * (x.most_sources(outputs) + kStripPitch));
    }
    strip_ = zeros<float>(2 * strip_floats);
    columns_ = zeros<float>(columns_floats);
  }

  // Fills `to` with an area of the target's grid, whose corner and size are even.
  void run(const Source& source, Reading reading, const Rect& area, float* to) {
    const auto& [across, down, enlarges] = pass_.filters[source.filter];
    const bool turns = desc_.transposes;
    const Rect outputs = turns ? Rect{area.y, area.x, area.height, area.width} : area;
    if (enlarges && reading == Reading::Plain && across.only_shifts() && down.only_shifts() &&
        area.x >= 0 && area.y >= 0)
      return shift(source.channel, across.axis, down.axis, area, to);
    if (enlarges) return enlarge(source, reading, across, down, area, to);
    const SourceRange columns = across.sources_of(outputs.x, round_up(outputs.width, kMostLanes));
    for (int band = 0; band < outputs.height; band += kBandVectors * row_lanes()) {
      filter_down(source, reading, down, outputs.y + band, columns);
      filter_across(across, outputs, columns.first, turns ? to + band : to + band * pitch_);
    }
  }

 private:
  // Into the strip, with rows `pitch` apart.
  void read(const Source& source, Reading reading, const Rect& area, int pitch) {
    const RowFloats floats;
    const int last = source.channel.plane.width - 1;
    const Size extent = area.size();
    float* samples = strip_.get();
    if (reading != Reading::Weights)
      load_rows(source.channel, area.x, area.y, last, extent, samples, pitch);
    if (reading == Reading::Plain) return;

    float* alphas = samples + ptrdiff_t{extent.height} * pitch;
    if (reading != Reading::Inverted && source.block.width == 1) {
      load_rows(desc_.alpha_plane, area.x, area.y, last, extent, alphas, pitch);
    } else if (reading != Reading::Inverted) {
      for (int row = 0; row < extent.height; ++row) {
        for (int i = 0; i < round_up(extent.width, row_lanes()); ++i) {
          alphas[row * pitch + i] = static_cast<float>(desc_.alpha_plane.fourfold_mean(
                                        area.x + i, area.y + row, source.block)) /
                                    4;
        }
      }
    }
    const Vector peak = hn::Set(floats, static_cast<float>(source.channel.peak()));
    for (int row = 0; row < extent.height; ++row) {
      for (int i = row * pitch; i < row * pitch + extent.width; i += row_lanes()) {
        const auto sample = [&]() HWY_ATTR { return hn::Load(floats, samples + i); };
        const auto weight = [&]() HWY_ATTR {
          return hn::Max(hn::Load(floats, alphas + i), hn::Set(floats, kAlphaEpsilon));
        };
        hn::Store(reading == Reading::Inverted  ? hn::Sub(peak, sample())
                  : reading == Reading::Weights ? weight()
                                                : hn::Mul(sample(), weight()),
                  floats, samples + i);
      }
    }
  }

  // At an odd height the area has a row too many, which repeats the last.
  void shift(const Channel& channel, const FilterAxis& across, const FilterAxis& down,
             const Rect& area, float* to) const {
    const int last_row = down.sources_of(down.outputs).first;
    for (int row = 0, count = 0; row < area.height; row += count) {
      const int y = down.sources_of(area.y + row).first;
      count = min(area.height - row, last_row + 1 - y);
      load_rows(channel, across.sources_of(area.x).first, y,
                across.sources_of(across.outputs).first, {area.width, count}, to + row * pitch_,
                pitch_);
    }
  }

  // Across first, while the rows are still few.
  void enlarge(const Source& source, Reading reading, const Taps& across, const Taps& down,
               const Rect& area, float* to) {
    const RowFloats floats;
    const RowInts ints;
    const int lanes = row_lanes();
    const SourceRange rows = down.sources_of(area.y, area.height);
    const SourceRange columns = across.sources_of(area.x, round_up(area.width, kMostLanes));
    const ptrdiff_t across_pitch = across.pitch();
    read(source, reading, {columns.first, rows.first, columns.count() + lanes, rows.count()},
         kWidePitch);

    float* wide = columns_.get();
    for (int x = 0; x < area.width; x += lanes) {
      const SourceRange run = across.sources_of(area.x + x, lanes);
      const auto places =
          hn::Sub(hn::LoadU(ints, across.firsts + area.x + x), hn::Set(ints, run.first));
      const float* weights = across.table + area.x + x;
      // If the sources of all taps fit in one vector, it is loaded only once.
      const auto filter_rows = [&](auto fits) HWY_ATTR {
        for (ptrdiff_t row = 0; row < rows.count(); row += 4) {
          const float* from = strip_.get() + row * kWidePitch + (run.first - columns.first);
          sum_at_once<4>(
              across.taps,
              [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
                const auto moved = hn::Add(places, hn::Set(ints, fits ? static_cast<int>(tap) : 0));
                const Vector samples = load_once(from + i * kWidePitch + (fits ? 0 : tap));
                return hn::MulAdd(load_once(weights + tap * across_pitch),
                                  hn::TableLookupLanes(samples, hn::IndicesFromVec(floats, moved)),
                                  sum);
              },
              [&](int i, Vector sum)
                  HWY_ATTR { hn::Store(sum, floats, wide + (row + i) * kWidePitch + x); });
        }
      };
      run.count() <= lanes ? filter_rows(std::true_type()) : filter_rows(std::false_type());
    }
    for (int row = 0; row < area.height; row += 2) {
      for (int x = 0; x < area.width; x += kStripVectors * lanes)
        sum_two_rows(down, area.y + row, wide + x, rows.first, kWidePitch, to + row * pitch_ + x,
                     pitch_);
    }
  }

  // A band of outputs from `y` on, into columns_. Inlined, GCC makes it a tenth slower.
  HWY_NOINLINE void filter_down(const Source& source, Reading reading, const Taps& down, int y,
                                SourceRange columns) {
    const ptrdiff_t lanes = row_lanes();
    const int height = kBandVectors * row_lanes();
    const SourceRange rows = down.sources_of(y, height);
    const Plane plane = source.channel.plane;
    const int rows_per_pair = static_cast<int>(std::ceil(2 * down.axis.ratio));
    HWY_ALIGN float band[kBandVectors * kMostLanes][kStripPitch];  // NOLINT(*-c-arrays)
    for (int x = columns.first; x <= columns.last; x += kStripVectors * row_lanes()) {
      cpu_.throw_if_cancelled();
      const int width = min(kStripVectors * row_lanes(), columns.last + 1 - x);
      read(source, reading, {x, rows.first, width, rows.count()}, kStripPitch);
      for (int row = 0, below = rows.last + 1; row < height; row += 2) {
        // The next band's rows, a few at a time, so that the arithmetic hides the wait.
        for (const int end = min(below + rows_per_pair, plane.height); below < end; ++below)
          prefetch<Cache::Second>(plane.texel(x, below), width * plane.texel_bytes);
        sum_two_rows(down, y + row, strip_.get(), rows.first, kStripPitch, band[row], kStripPitch);
      }
      for (int top = 0; top < height; top += row_lanes()) {
        for (ptrdiff_t i = 0; i < width; i += lanes)
          transpose(band[top] + i, kStripPitch,
                    columns_.get() + (x - columns.first + i) * height + top, height);
      }
    }
  }

  // From columns_, which start at `first_column`, to a band of the canvas.
  void filter_across(const Taps& across, const Rect& outputs, int first_column, float* to) const {
    constexpr int kAtOnce = 8 / kBandVectors;
    const RowFloats floats;
    const ptrdiff_t lanes = row_lanes();
    const ptrdiff_t height = kBandVectors * lanes;
    const bool turns = desc_.transposes;
    const ptrdiff_t canvas_pitch = pitch_;
    const ptrdiff_t table_pitch = across.pitch();
    const ptrdiff_t results_pitch = turns ? canvas_pitch : height;
    const float* columns = columns_.get();
    const int* firsts = across.firsts + outputs.x;
    const float* weights = across.table + outputs.x;
    HWY_ALIGN float squares[kBandVectors * kMostLanes * kMostLanes];  // NOLINT(*-c-arrays)
    for (int x = 0, width = outputs.width; x < width; x += kMostLanes) {
      float* results = turns ? to + x * canvas_pitch : squares;
      for (int done = 0; done < kMostLanes; done += kAtOnce) {
        sum_at_once<8>(
            across.taps,
            [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
              const int output = i / kBandVectors;
              const float* column = columns + (firsts[output & ~1] - first_column) * height;
              return hn::MulAdd(hn::Set(floats, weights[tap * table_pitch + output]),
                                load_once(column + tap * height + i % kBandVectors * lanes), sum);
            },
            [&](int i, Vector sum) HWY_ATTR {
              hn::Store(sum, floats,
                        results + i / kBandVectors * results_pitch + i % kBandVectors * lanes);
            });
        firsts += kAtOnce;
        weights += kAtOnce;
        results += kAtOnce * results_pitch;
      }
      for (ptrdiff_t i = 0; !turns && i < kMostLanes; i += lanes) {
        for (ptrdiff_t top = 0; top < height; top += lanes)
          transpose(squares + i * height + top, height, to + top * canvas_pitch + x + i,
                    canvas_pitch);
      }
    }
  }

  const Cpu& cpu_;
  const TabledPass& pass_;
  const PassDescriptor& desc_;
  ptrdiff_t pitch_;
  AlignedArray<float> strip_;    // part of each input row, and then as much of alpha
  AlignedArray<float> columns_;  // what the first direction has made
};

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
