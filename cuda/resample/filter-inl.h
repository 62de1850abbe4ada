// The CPU's separable filter, which resamples one channel into a tile of floats. The include guard
// toggles, as in picture/rows-inl.h.
//
// The vertical pass comes first, and its vectors hold neighbouring samples of a row. Its results
// are transposed a block of rows at a time, so that the vectors of the horizontal pass hold part of
// one column. Each tap of both passes is then a scalar weight times a vector, at any ratio. A
// second transposition restores the rows, unless the picture is to be transposed anyway.
//
// Upscaling needs no transposition: the sources of a vector of outputs fit in one vector, so its
// horizontal pass comes first and gathers them with a shuffle.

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

using namespace detail::resample;
using Vector = hn::Vec<RowFloats>;

// The vertical pass makes a block of rows that is this many vectors high, a strip of columns that
// is this many vectors wide at a time.
inline constexpr int kBlockVectors = 2;
inline constexpr int kStripVectors = 4;
inline constexpr int kStripPitch = kStripVectors * kMaxLanes;
// Both sides of a tile are multiples of any number of lanes. The width of a transposed tile runs
// down the input.
inline constexpr Size kTile{kMaxRowLength, kMaxLanes* kBlockVectors};
inline constexpr Size kTransposedTile{128, 64};
// These size the input of an upscaled tile, with the halo of the longest filter and with padding to
// whole vectors.
inline constexpr int kUpscalePitch = kTile.width + 3 * kMaxLanes;
inline constexpr int kUpscaleFloats = kUpscalePitch * (kTile.height + 12);

constexpr Size tile_for(const PassDescriptor& desc) {
  return desc.transposes ? kTransposedTile : kTile;
}

// Transposes a square of as many rows as there are lanes. Each round deinterleaves pairs of rows.
HWY_INLINE void transpose(const float* from, ptrdiff_t from_pitch, float* to, ptrdiff_t to_pitch) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(from_pitch + to_pitch);
  *to = *from;
#else
  const RowFloats floats;
  const ptrdiff_t lanes = row_lanes();
  HWY_ALIGN float between[4][kMaxLanes * kMaxLanes];  // NOLINT(*-c-arrays)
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

// Runs kCount independent accumulators over the taps, to hide the latency of a multiply-add. They
// are parameters because Highway's vectors can't be elements of an array.
template <int kCount, class AddTap, class Finish>
HWY_INLINE void accumulate(ptrdiff_t taps, const AddTap& add_tap, const Finish& finish,
                           auto... sums) {
  if constexpr (sizeof...(sums) < kCount) {
    accumulate<kCount>(taps, add_tap, finish, hn::Zero(RowFloats()), sums...);
  } else {
    int i = 0;
    for (ptrdiff_t tap = 0; tap < taps; ++tap, i = 0) ((sums = add_tap(i++, tap, sums)), ...);
    (finish(i++, sums), ...);
  }
}

// Filters one strip vertically, for the even output row `y` and the next. `from` points at the
// input row `first_row`.
HWY_INLINE void filter_row_pair(const Taps& vertical, int y, const float* from, int first_row,
                                ptrdiff_t from_pitch, float* to, ptrdiff_t to_pitch) {
  const RowFloats floats;
  const ptrdiff_t lanes = row_lanes();
  const float* weights = vertical.table + y;
  const ptrdiff_t table_pitch = vertical.pitch();
  from += (vertical.firsts[y] - first_row) * from_pitch;
  accumulate<2 * kStripVectors>(
      vertical.taps,
      [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
        return hn::MulAdd(hn::Set(floats, weights[tap * table_pitch + i % 2]),
                          load_once(from + tap * from_pitch + i / 2 * lanes), sum);
      },
      [&](int i, Vector sum)
          HWY_ATTR { hn::Store(sum, floats, to + i % 2 * to_pitch + i / 2 * lanes); });
}

// What a filter takes in place of each sample of a channel.
enum class LoadMode : uint8_t {
  Plain,
  Inverted,       // the peak less the sample
  Alpha,          // the alpha under the sample, but at least kAlphaEpsilon
  Premultiplied,  // the sample times that alpha
};

class ChannelFilter {
 public:
  // The rows of a tile are `pitch` apart.
  ChannelFilter(const Cpu& cpu, const TabledPass& pass, ptrdiff_t pitch)
      : cpu_(cpu), pass_(pass), desc_(pass.desc), pitch_(pitch) {
    size_t strip_floats = kUpscaleFloats;
    size_t columns_floats = kUpscaleFloats;
    const int block = kBlockVectors * kMaxLanes;
    const int outputs = desc_.transposes ? kTransposedTile.height : kTile.width;
    for (const auto& [x, y, upscales] : pass.filters) {
      strip_floats = max(strip_floats, size_t{kStripPitch} * y.max_sources(block));
      columns_floats = max(columns_floats, size_t{block} * (x.max_sources(outputs) + kStripPitch));
    }
    strip_ = zeros<float>(2 * strip_floats);
    columns_ = zeros<float>(columns_floats);
  }

  // Fills `to` with an area of the target's grid, whose corner and size are even.
  void run(const Source& source, LoadMode mode, const Rect& area, float* to) {
    const auto& [horizontal, vertical, upscales] = pass_.filters[source.filter];
    const bool transposes = desc_.transposes;
    const Rect outputs = transposes ? Rect{area.y, area.x, area.height, area.width} : area;
    if (upscales && mode == LoadMode::Plain && horizontal.is_translation() &&
        vertical.is_translation() && area.x >= 0 && area.y >= 0)
      return copy(source.channel, horizontal.axis, vertical.axis, area, to);
    if (upscales) return upscale(source, mode, horizontal, vertical, area, to);
    const SourceRange columns =
        horizontal.sources_of(outputs.x, round_up(outputs.width, kMaxLanes));
    for (int block = 0; block < outputs.height; block += kBlockVectors * row_lanes()) {
      vertical_pass(source, mode, vertical, outputs.y + block, columns);
      horizontal_pass(horizontal, outputs, columns.first,
                      transposes ? to + block : to + block * pitch_);
    }
  }

 private:
  // Loads an area of the source into strip_, with rows that are `pitch` apart.
  void load(const Source& source, LoadMode mode, const Rect& area, int pitch) {
    const RowFloats floats;
    const int last = source.channel.plane.width - 1;
    const Size extent = area.size();
    float* samples = strip_.get();
    if (mode != LoadMode::Alpha)
      load_rows(source.channel, area.x, area.y, last, extent, samples, pitch);
    if (mode == LoadMode::Plain) return;

    float* alphas = samples + ptrdiff_t{extent.height} * pitch;
    if (mode != LoadMode::Inverted && source.block.width == 1) {
      load_rows(desc_.alpha_plane, area.x, area.y, last, extent, alphas, pitch);
    } else if (mode != LoadMode::Inverted) {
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
        const auto alpha = [&]() HWY_ATTR {
          return hn::Max(hn::Load(floats, alphas + i), hn::Set(floats, kAlphaEpsilon));
        };
        hn::Store(mode == LoadMode::Inverted ? hn::Sub(peak, sample())
                  : mode == LoadMode::Alpha  ? alpha()
                                             : hn::Mul(sample(), alpha()),
                  floats, samples + i);
      }
    }
  }

  // Copies samples without filtering. At an odd height the area has one row too many, which
  // replicates the last.
  void copy(const Channel& channel, const FilterAxis& horizontal, const FilterAxis& vertical,
            const Rect& area, float* to) const {
    const int last_row = vertical.sources_of(vertical.outputs).first;
    for (int row = 0, count = 0; row < area.height; row += count) {
      const int y = vertical.sources_of(area.y + row).first;
      count = min(area.height - row, last_row + 1 - y);
      load_rows(channel, horizontal.sources_of(area.x).first, y,
                horizontal.sources_of(horizontal.outputs).first, {area.width, count},
                to + row * pitch_, pitch_);
    }
  }

  // The horizontal pass comes first, since the input has fewer rows than the output.
  void upscale(const Source& source, LoadMode mode, const Taps& horizontal, const Taps& vertical,
               const Rect& area, float* to) {
    const RowFloats floats;
    const RowInts ints;
    const int lanes = row_lanes();
    const SourceRange rows = vertical.sources_of(area.y, area.height);
    const SourceRange columns = horizontal.sources_of(area.x, round_up(area.width, kMaxLanes));
    const ptrdiff_t table_pitch = horizontal.pitch();
    load(source, mode, {columns.first, rows.first, columns.count() + lanes, rows.count()},
         kUpscalePitch);

    float* upscaled_rows = columns_.get();
    for (int x = 0; x < area.width; x += lanes) {
      const SourceRange window = horizontal.sources_of(area.x + x, lanes);
      const auto indices =
          hn::Sub(hn::LoadU(ints, horizontal.firsts + area.x + x), hn::Set(ints, window.first));
      const float* weights = horizontal.table + area.x + x;
      // If the sources of all taps fit in one vector, it is loaded only once.
      const auto filter_rows = [&](auto fits) HWY_ATTR {
        for (ptrdiff_t row = 0; row < rows.count(); row += 4) {
          const float* from = strip_.get() + row * kUpscalePitch + (window.first - columns.first);
          accumulate<4>(
              horizontal.taps,
              [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
                const auto tap_indices =
                    hn::Add(indices, hn::Set(ints, fits ? static_cast<int>(tap) : 0));
                const Vector samples = load_once(from + i * kUpscalePitch + (fits ? 0 : tap));
                return hn::MulAdd(
                    load_once(weights + tap * table_pitch),
                    hn::TableLookupLanes(samples, hn::IndicesFromVec(floats, tap_indices)), sum);
              },
              [&](int i, Vector sum) HWY_ATTR {
                hn::Store(sum, floats, upscaled_rows + (row + i) * kUpscalePitch + x);
              });
        }
      };
      window.count() <= lanes ? filter_rows(std::true_type()) : filter_rows(std::false_type());
    }
    for (int row = 0; row < area.height; row += 2) {
      for (int x = 0; x < area.width; x += kStripVectors * lanes)
        filter_row_pair(vertical, area.y + row, upscaled_rows + x, rows.first, kUpscalePitch,
                        to + row * pitch_ + x, pitch_);
    }
  }

  // Makes the block of output rows from `y` on, and leaves it transposed in columns_. GCC makes
  // this function a tenth slower if it inlines it.
  HWY_NOINLINE void vertical_pass(const Source& source, LoadMode mode, const Taps& vertical, int y,
                                  SourceRange columns) {
    const ptrdiff_t lanes = row_lanes();
    const int height = kBlockVectors * row_lanes();
    const SourceRange rows = vertical.sources_of(y, height);
    const Plane plane = source.channel.plane;
    const int rows_per_pair = static_cast<int>(std::ceil(2 * vertical.axis.ratio));
    HWY_ALIGN float block[kBlockVectors * kMaxLanes][kStripPitch];  // NOLINT(*-c-arrays)
    for (int x = columns.first; x <= columns.last; x += kStripVectors * row_lanes()) {
      cpu_.throw_if_cancelled();
      const int width = min(kStripVectors * row_lanes(), columns.last + 1 - x);
      load(source, mode, {x, rows.first, width, rows.count()}, kStripPitch);
      for (int row = 0, below = rows.last + 1; row < height; row += 2) {
        // The next block's rows are prefetched a few at a time, so that arithmetic hides the
        // latency.
        for (const int end = min(below + rows_per_pair, plane.height); below < end; ++below)
          prefetch<Cache::Second>(plane.texel(x, below), width * plane.texel_bytes);
        filter_row_pair(vertical, y + row, strip_.get(), rows.first, kStripPitch, block[row],
                        kStripPitch);
      }
      for (int top = 0; top < height; top += row_lanes()) {
        for (ptrdiff_t i = 0; i < width; i += lanes)
          transpose(block[top] + i, kStripPitch,
                    columns_.get() + (x - columns.first + i) * height + top, height);
      }
    }
  }

  // Filters columns_, which start at `first_column`, into a block of the tile's rows.
  void horizontal_pass(const Taps& horizontal, const Rect& outputs, int first_column,
                       float* to) const {
    constexpr int kOutputsAtOnce = 8 / kBlockVectors;
    const RowFloats floats;
    const ptrdiff_t lanes = row_lanes();
    const ptrdiff_t height = kBlockVectors * lanes;
    const bool transposes = desc_.transposes;
    const ptrdiff_t tile_pitch = pitch_;
    const ptrdiff_t table_pitch = horizontal.pitch();
    const ptrdiff_t results_pitch = transposes ? tile_pitch : height;
    const float* columns = columns_.get();
    const int* firsts = horizontal.firsts + outputs.x;
    const float* weights = horizontal.table + outputs.x;
    HWY_ALIGN float squares[kBlockVectors * kMaxLanes * kMaxLanes];  // NOLINT(*-c-arrays)
    for (int x = 0, width = outputs.width; x < width; x += kMaxLanes) {
      float* results = transposes ? to + x * tile_pitch : squares;
      for (int done = 0; done < kMaxLanes; done += kOutputsAtOnce) {
        accumulate<8>(
            horizontal.taps,
            [&](int i, ptrdiff_t tap, Vector sum) HWY_ATTR {
              const int output = i / kBlockVectors;
              const float* column = columns + (firsts[output & ~1] - first_column) * height;
              return hn::MulAdd(hn::Set(floats, weights[tap * table_pitch + output]),
                                load_once(column + tap * height + i % kBlockVectors * lanes), sum);
            },
            [&](int i, Vector sum) HWY_ATTR {
              hn::Store(sum, floats,
                        results + i / kBlockVectors * results_pitch + i % kBlockVectors * lanes);
            });
        firsts += kOutputsAtOnce;
        weights += kOutputsAtOnce;
        results += kOutputsAtOnce * results_pitch;
      }
      for (ptrdiff_t i = 0; !transposes && i < kMaxLanes; i += lanes) {
        for (ptrdiff_t top = 0; top < height; top += lanes)
          transpose(squares + i * height + top, height, to + top * tile_pitch + x + i, tile_pitch);
      }
    }
  }

  const Cpu& cpu_;
  const TabledPass& pass_;
  const PassDescriptor& desc_;
  ptrdiff_t pitch_;
  AlignedArray<float> strip_;    // a strip of the input, followed by its alpha
  AlignedArray<float> columns_;  // the results of the first pass
};

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
