// A pass filters up to four channels onto one grid, mixes them and stores them, with no picture in
// between. This is what the back ends are given.
#pragma once

#include "colour/colour_map.h"
#include "core/backends.h"
#include "picture/target.h"
#include "resample/axis.h"

namespace cudafx {

// Luma, chroma, and alpha if it is a mask.
inline constexpr int kMaxFilters = 3;

// Along the input's rows and columns.
struct Filter2d {
  FilterAxis x;
  FilterAxis y;

  bool operator==(const Filter2d&) const = default;
};

struct Source {
  Channel channel;  // without data, the slot's values are 0
  int filter = 0;
  Size block{1, 1};  // the pixels of alpha under a sample

  constexpr bool exists() const { return channel.plane.data != nullptr; }
};

// Leaves the output's RGB signal in the first three slots.
struct ColourSteps {
  SlotMatrix rows{};  // from those slots to the input's signal
  Rgb offsets{};
  ColourMap map;

  // As ColourMap::apply().
  template <class ChangeAll>
  CUDAFX_PORTABLE void apply(const EotfTable& table, const ChangeAll& change_all) const {
    change_all([this](const Rgb& slots) {
      const auto signal = [&](int c) { return saturated_dot(rows[c], slots, offsets[c]); };
      return Rgb{signal(0), signal(1), signal(2)};
    });
    map.apply(table, change_all);
  }
};

struct PassDescriptor {
  std::array<Source, kSlots> sources{};
  AlphaMode alpha_mode = AlphaMode::Independent;
  Channel alpha_plane;  // alpha, if it weighs, even where no slot has it
  bool transposes = false;
  bool has_colour_steps = false;  // before it mixes
  bool has_matrix = false;
  SlotMatrix matrix{};  // of the first three slots, if it mixes
  Target target;

  constexpr const Source& alpha() const { return sources[kAlpha]; }
  // Pixels that share a chroma sample then count by their alpha. Their chroma is clipped first,
  // since it has no bounds where a filter's lobes bring alpha through zero.
  constexpr bool premultiplies_chroma() const {
    return alpha_mode == AlphaMode::Weighted && target.subsamples;
  }
  // As from YUV to RGBA, which is common enough for a shorter way.
  constexpr bool is_matrix_to_rgba() const {
    return has_matrix && !target.subsamples && !target.dithers &&
           target.planes[0].plane.texel_bytes == 4;
  }
};

// The same passes again, on other memory: where each reads and writes its one plane.
struct Twin {
  std::array<uint8_t*, 2> in;
  std::array<uint8_t*, 2> out;
};
inline constexpr size_t kMostTwins = 32;

struct Pass {
  PassDescriptor desc;
  ColourSteps colour_steps;  // if the recipe converts it
  int filter_count = 0;
  std::array<Filter2d, kMaxFilters> filters{};
  std::span<const Twin> twins;  // if there are any, in place of its own planes
};

// Tables of weights in a device's memory, kept from frame to frame. Each frame asks for its tables
// in the same order, so each keeps its block, and is built again only when it has changed.
class TableCache {
 public:
  struct Key {
    FilterAxis axis;
    std::array<int, 6> layout{};  // the back end's own terms

    bool operator==(const Key&) const = default;
  };
  struct Entry {
    uint8_t* memory;
    bool is_stale;  // and so for the caller to build
    int& width;     // for the caller to note there
  };

  void start_frame() { used_ = 0; }
  // After a frame that was left unfinished.
  void invalidate();

  // `bytes_for` sizes a table. It is asked about the longest filter that any crop could bring, so
  // that an animated one never allocates.
  Entry next(Device& device, const Key& key,
             const std::function<size_t(const FilterAxis&)>& bytes_for);

 private:
  struct Slot {
    Key key;
    ReusableMemory block;
    uint8_t* memory = nullptr;
    int width = 0;
  };

  std::vector<Slot> slots_;
  size_t used_ = 0;
};

// One or two passes: luma and chroma, where they stay apart.
void run_passes(Cpu& cpu, TableCache& tables, std::span<const Pass> passes);
void run_passes(Gpu& gpu, TableCache& tables, std::span<const Pass> passes);

}  // namespace cudafx
