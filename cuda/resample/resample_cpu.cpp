// Any pass on the CPU, in floats, a tile at a time.
//
// Down the columns, a vector is neighbouring samples of a row. A band of as many rows as there are
// lanes is then transposed, so that across the rows a vector is one column of the band: both
// directions are then a weight times a vector, at any ratio. Turning skips the transposition back.

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <utility>

#include "resample/pass.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/resample_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "picture/rows-inl.h"
#include "resample/taps.h"

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {
namespace {

using Vector = hn::Vec<RowFloats>;

constexpr int kStripVectors = 4;
constexpr int kStripPitch = kStripVectors * kMostLanes;
// Both sides divide by any number of lanes. A turned tile reads down its width.
constexpr Size kTile{kLongestRow, 16};
constexpr Size kTurnedTile{128, 64};
constexpr int kWeightsSlot = kSlots;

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

// Four sums at once, since each step of one has to wait for the last.
template <class AddTap>
HWY_INLINE void sum_four(ptrdiff_t taps, float* to, ptrdiff_t to_pitch, const AddTap& add_tap) {
  const RowFloats floats;
  Vector first = hn::Zero(floats);
  Vector second = first;
  Vector third = first;
  Vector fourth = first;
  for (ptrdiff_t tap = 0; tap < taps; ++tap) {
    first = add_tap(0, tap, first);
    second = add_tap(1, tap, second);
    third = add_tap(2, tap, third);
    fourth = add_tap(3, tap, fourth);
  }
  hn::Store(first, floats, to);
  hn::Store(second, floats, to + to_pitch);
  hn::Store(third, floats, to + 2 * to_pitch);
  hn::Store(fourth, floats, to + 3 * to_pitch);
}

// The work of one thread.
class TileMaker {
 public:
  TileMaker(const Cpu& cpu, const TabledPass& pass)
      : cpu_(cpu),
        pass_(pass),
        recipe_(pass.recipe),
        tile_(recipe_.transposes ? kTurnedTile : kTile) {
    int rows = 0;
    int columns = 0;
    const Size outputs = recipe_.transposes ? Size{tile_.height, tile_.width} : tile_;
    for (const auto& [x, y] : pass.filters) {
      rows = greater(rows, y.most_sources(kMostLanes));
      columns = greater(columns, x.most_sources(outputs.width));
    }
    const auto floats = [](size_t count) { return hwy::AllocateAligned<float>(count); };
    strip_ = floats(size_t{2} * greater(rows, 1) * kStripPitch);
    columns_ = floats((size_t{1} * columns + kStripPitch) * kMostLanes);
    canvas_ = floats(size_t{kSlots + 1} * slot_floats());
    if (!strip_ || !columns_ || !canvas_) throw std::bad_alloc();
    std::fill_n(canvas_.get(), (kSlots + 1) * slot_floats(), 0.0F);
  }

  void make_row_of_tiles(int index) {
    const Target& target = recipe_.target;
    const Size lead = lead_of(target);
    for (int x = 0; x < target.size.width; x += tile_.width - lead.width) {
      const int y = index * (tile_.height - lead.height);
      // Cosited chroma reads the values before its own, and at an odd side the one after the last.
      area_ = Rect{x - lead.width, y - lead.height, tile_.width, tile_.height}.intersection(
          Rect::between(-lead.width, -lead.height, round_up(target.size.width, 2),
                        round_up(target.size.height, 2)));
      fill_slots();
      if (recipe_.mixes) mix();
      for (const TargetPlane& plane : std::span(target.planes).first(target.plane_count))
        store(plane, x, y);
    }
  }

  static Size lead_of(const Target& target) {
    return {target.across[0] != 0 ? 2 : 0, target.down[0] != 0 ? 2 : 0};
  }

 private:
  ptrdiff_t pitch() const { return tile_.width + 2 * kMostLanes; }
  ptrdiff_t slot_floats() const { return pitch() * tile_.height; }
  float* values(int slot, int row = 0) const {
    return canvas_.get() + slot * slot_floats() + row * pitch();
  }

  // Calls `work(offset)` for each vector of the area in a slot.
  template <class Work>
  HWY_INLINE void for_each_vector(const Work& work) const {
    const ptrdiff_t step = pitch();
    const Size size = area_.size();
    for (int row = 0; row < size.height; ++row) {
      for (int x = 0; x < size.width; x += row_lanes()) work(row * step + x);
    }
  }

  void fill_slots() {
    const RowFloats floats;
    const bool weighs = recipe_.alpha_mode == AlphaMode::Weighted;
    int weights_slot = kAlpha;
    int weights_filter = -1;
    if (const Source& alpha = recipe_.alpha(); alpha.exists()) {
      const bool masks = recipe_.alpha_mode == AlphaMode::Mask;
      filter(alpha, weighs ? Reading::Weights : masks ? Reading::Inverted : Reading::Plain, kAlpha);
      weights_filter = alpha.filter;
      // An inverted mask sums to exactly zero where all sources are opaque.
      const auto threshold = [&, sums = values(kAlpha)](ptrdiff_t i) HWY_ATTR {
        hn::Store(hn::IfThenZeroElse(hn::Gt(hn::Load(floats, sums + i), hn::Zero(floats)),
                                     hn::Set(floats, static_cast<float>(alpha.channel.peak()))),
                  floats, sums + i);
      };
      if (masks) for_each_vector(threshold);
    }
    for (int slot = 0; slot < kAlpha; ++slot) {
      const Source& source = recipe_.sources[slot];
      if (!source.exists()) continue;
      filter(source, weighs ? Reading::Weighted : Reading::Plain, slot);
      if (!weighs) continue;
      if (std::exchange(weights_filter, source.filter) != source.filter)
        filter(source, Reading::Weights, weights_slot = kWeightsSlot);
      for_each_vector(
          [&, sums = values(slot), weights = values(weights_slot)](ptrdiff_t i) HWY_ATTR {
            const Vector weight = hn::Load(floats, weights + i);
            hn::Store(hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(floats)),
                                         hn::Div(hn::Load(floats, sums + i), weight)),
                      floats, sums + i);
          });
    }
  }

  enum class Reading : uint8_t { Plain, Inverted, Weights, Weighted };

  // Into the strip.
  void read(const Source& source, Reading reading, int x, Run rows, int last) {
    const RowFloats floats;
    const Size extent{kStripVectors * row_lanes(), rows.count()};
    float* samples = strip_.get();
    if (reading != Reading::Weights)
      load_rows(source.channel, x, rows.first, last, extent, samples, kStripPitch);
    if (reading == Reading::Plain) return;

    float* alphas = samples + ptrdiff_t{extent.height} * kStripPitch;
    if (reading != Reading::Inverted && source.block.width == 1) {
      load_rows(recipe_.weights, x, rows.first, last, extent, alphas, kStripPitch);
    } else if (reading != Reading::Inverted) {
      for (int row = 0; row < extent.height; ++row) {
        for (int i = 0; i < extent.width; ++i) {
          alphas[row * kStripPitch + i] = static_cast<float>(recipe_.weights.fourfold_mean(
                                              x + i, rows.first + row, source.block)) /
                                          4;
        }
      }
    }
    const Vector peak = hn::Set(floats, static_cast<float>(source.channel.peak()));
    for (int row = 0; row < extent.height; ++row) {
      for (int i = row * kStripPitch; i < row * kStripPitch + extent.width; i += row_lanes()) {
        const auto sample = [&]() HWY_ATTR { return hn::Load(floats, samples + i); };
        const auto weight = [&]() HWY_ATTR {
          return hn::Max(hn::Load(floats, alphas + i), hn::Set(floats, kWeightOfTransparent));
        };
        hn::Store(reading == Reading::Inverted  ? hn::Sub(peak, sample())
                  : reading == Reading::Weights ? weight()
                                                : hn::Mul(sample(), weight()),
                  floats, samples + i);
      }
    }
  }

  void filter(const Source& source, Reading reading, int slot) {
    const auto& [across, down] = pass_.filters[source.filter];
    const bool turns = recipe_.transposes;
    const Rect outputs = turns ? Rect{area_.y, area_.x, area_.height, area_.width} : area_;
    if (!turns && reading == Reading::Plain && across.only_shifts() && down.axis.picks() &&
        outputs.x >= 0) {
      for (int row = 0; row < outputs.height; ++row) {
        load_rows(source.channel, across.run(outputs.x).first, down.run(outputs.y + row).first,
                  across.run(across.axis.outputs).first, {outputs.width, 1}, values(slot, row), 0);
      }
      return;
    }
    const Run columns = across.sources_of(outputs.x, round_up(outputs.width, kMostLanes));
    for (int band = 0; band < outputs.height; band += row_lanes()) {
      filter_down(source, reading, down, outputs.y + band, columns);
      // Enlarging takes few taps, and a loop over them would cost as much again.
      const auto filter =
          across.taps == 4 ? &TileMaker::filter_across<4> : &TileMaker::filter_across<0>;
      (this->*filter)(across, outputs, columns.first,
                      turns ? values(slot) + band : values(slot, band));
    }
  }

  // A band of outputs from `y` on, into columns_.
  void filter_down(const Source& source, Reading reading, const Taps& down, int y, Run columns) {
    const RowFloats floats;
    const ptrdiff_t lanes = row_lanes();
    const Run rows = down.sources_of(y, row_lanes());
    HWY_ALIGN float band[kMostLanes][kStripPitch];  // NOLINT(*-c-arrays)
    for (int x = columns.first; x <= columns.last; x += kStripVectors * row_lanes()) {
      cpu_.throw_if_cancelled();
      read(source, reading, x, rows, source.channel.plane.width - 1);
      for (int row = 0; row < lanes; ++row) {
        const float* from =
            strip_.get() + ptrdiff_t{down.run(y + row).first - rows.first} * kStripPitch;
        const float* weights = down.weights(y + row);
        sum_four(down.taps, band[row], lanes, [&](int vector, ptrdiff_t tap, Vector sum) HWY_ATTR {
          return hn::MulAdd(hn::Set(floats, weights[tap]),
                            hn::Load(floats, from + tap * kStripPitch + vector * lanes), sum);
        });
      }
      for (ptrdiff_t i = 0; i < kStripVectors * lanes && x + i <= columns.last; i += lanes)
        transpose(band[0] + i, kStripPitch, columns_.get() + (x - columns.first + i) * lanes,
                  lanes);
    }
  }

  // From columns_, which start at `first_column`, to a band of the canvas.
  template <int kTaps>
  void filter_across(const Taps& across, const Rect& outputs, int first_column, float* to) const {
    const RowFloats floats;
    const ptrdiff_t lanes = row_lanes();
    const ptrdiff_t taps = kTaps > 0 ? kTaps : across.taps;
    const bool turns = recipe_.transposes;
    const ptrdiff_t canvas_pitch = pitch();
    const ptrdiff_t results_pitch = turns ? canvas_pitch : lanes;
    const float* columns = columns_.get();
    const int* firsts = across.firsts + outputs.x;
    const float* weights = across.weights(outputs.x);
    HWY_ALIGN float square[kMostLanes * kMostLanes];  // NOLINT(*-c-arrays)
    for (int x = 0, width = outputs.width; x < width; x += kMostLanes) {
      float* results = turns ? to + x * canvas_pitch : square;
      for (int i = 0; i < kMostLanes;
           i += 4, firsts += 4, weights += 4 * taps, results += 4 * results_pitch) {
        const auto column = [&](int output) {
          return columns + (firsts[output] - first_column) * lanes;
        };
        const std::array from{column(0), column(1), column(2), column(3)};
        sum_four(taps, results, results_pitch, [&](int output, ptrdiff_t tap, Vector sum) HWY_ATTR {
          return hn::MulAdd(hn::Set(floats, weights[output * taps + tap]),
                            hn::Load(floats, from[output] + tap * lanes), sum);
        });
      }
      for (ptrdiff_t i = 0; !turns && i < kMostLanes; i += lanes)
        transpose(square + i * lanes, lanes, to + x + i, canvas_pitch);
    }
  }

  void mix() const {
    const RowFloats floats;
    const auto matrix = recipe_.matrix;
    for_each_vector([&, slots = std::array{values(0), values(1), values(2)}](ptrdiff_t i) HWY_ATTR {
      const Vector first = hn::Load(floats, slots[0] + i);
      const Vector second = hn::Load(floats, slots[1] + i);
      const Vector third = hn::Load(floats, slots[2] + i);
      for (int row = 0; row < 3; ++row) {
        const auto weight = [&](int column)
                                HWY_ATTR { return hn::Set(floats, matrix[row][column]); };
        hn::Store(
            hn::MulAdd(weight(0), first, hn::MulAdd(weight(1), second, hn::Mul(weight(2), third))),
            floats, slots[row] + i);
      }
    });
  }

  // `count` samples from twice as many columns. The compiler vectorises both loops.
  void subsample(const float* from, ChromaTaps across, ChromaTaps down, int count,
                 float* __restrict to) const {
    std::array<float, kTile.width + 1> merged;  // NOLINT(*-member-init)
    const float* above = down[0] != 0 ? from - pitch() : from;
    const float* below = down[2] != 0 ? from + pitch() : from;
    merged[0] = 0;
    for (int i = across[0] != 0 ? -1 : 0; i < 2 * count; ++i)
      merged[i + 1] = down[0] * above[i] + down[1] * from[i] + down[2] * below[i];
    for (ptrdiff_t i = 0; i < count; ++i)
      to[i] =
          across[0] * merged[2 * i] + across[1] * merged[2 * i + 1] + across[2] * merged[2 * i + 2];
  }

  // The part of the area from `x`, `y` on.
  void store(const TargetPlane& to, int x, int y) {
    const Target& target = recipe_.target;
    const int left = to.halves_x ? x / 2 : x;
    const int count = lesser((area_.right() - x) / (to.halves_x ? 2 : 1), to.plane.width - left);
    for (int row = y; row < area_.bottom(); row += to.halves_y ? 2 : 1) {
      const int top = to.halves_y ? row / 2 : row;
      if (top >= to.plane.height) return;
      SlotRows rows{};
      for (int slot = 0; slot < kSlots; ++slot) {
        const int source = target.pairs_luma && slot == kSlots - 1 ? 0 : slot;
        if (to.factors[slot] == 0) continue;
        rows[slot] = values(source, row - area_.y) + (x - area_.x);
        if (!to.halves_x) continue;
        const ChromaTaps luma{0, slot == 0 ? 1.0F : 0.0F, slot == 0 ? 0.0F : 1.0F};
        subsample(rows[slot], source == 0 ? luma : target.across, target.down, count,
                  halved_[slot].data());
        rows[slot] = halved_[slot].data();
      }
      store_row(target, to, rows, left, top, count);
    }
  }

  const Cpu& cpu_;
  const TabledPass& pass_;
  const Recipe& recipe_;
  Size tile_;
  Rect area_;  // of the target's grid, that the canvas holds

  hwy::AlignedFreeUniquePtr<float[]> strip_;  // NOLINT(*-c-arrays): a few vectors of each input row
  hwy::AlignedFreeUniquePtr<float[]>
      columns_;                                // NOLINT(*-c-arrays): a vector for each input column
  hwy::AlignedFreeUniquePtr<float[]> canvas_;  // NOLINT(*-c-arrays): a tile for each slot
  std::array<std::array<float, kTile.width / 2 + kMostLanes>, kSlots> halved_{};
};

}  // namespace

void run_pass(Cpu& cpu, const TabledPass& pass) {
  const Size size = pass.recipe.target.size;
  const int advance = (pass.recipe.transposes ? kTurnedTile : kTile).height -
                      TileMaker::lead_of(pass.recipe.target).height;
  const int samples = greater(size.width, pass.recipe.sources[0].channel.plane.width);
  cpu.split_rows({samples * advance, ceil_div(size.height, advance)},
                 [&](int begin, int end) HWY_ATTR {
                   TileMaker maker(cpu, pass);
                   for (int row = begin; row < end; ++row) {
                     cpu.throw_if_cancelled();
                     maker.make_row_of_tiles(row);
                   }
                 });
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

HWY_EXPORT(run_pass);

void run_passes(Cpu& cpu, TableCache& tables, std::span<const Pass> passes) {
  for (const Pass& pass : passes) {
    TabledPass tabled{pass.recipe, {}};
    for (const auto& [x, y] : std::span(pass.filters).first(pass.filter_count))
      tabled.filters.push_back({Taps::of(cpu, tables, x), Taps::of(cpu, tables, y)});
    HWY_DYNAMIC_DISPATCH(run_pass)(cpu, tabled);
  }
}

}  // namespace cudafx
#endif
