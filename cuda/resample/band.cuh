// An Axis as a banded matrix, in fragments for the tensor cores.
//
//                 sources, in chunks of 16
//     group 0     [##][##][# ]
//     group 1             [ #][##][##]
//     group 2                     [ #][##][# ]
//
// A group is 16 outputs. Its chunks start at a source of its own, and hold zeros around the band.
#pragma once

#include "core/fragment.cuh"
#include "resample/pass.h"

namespace cudafx {

// Keeps the smallest weights of the widest filter out of the subnormals.
inline constexpr float kWeightScale = 0x1p14F;

struct Band {
  const int* first_sources = nullptr;  // by group
  // By group, chunk, part and lane. A precise band has a second part, with what rounding left out.
  const HalfFragment* weights = nullptr;
  int chunks = 0;  // of each group
  int fragments_per_group = 0;

  template <class Chunk>
  __device__ __forceinline__ Chunk chunk(unsigned group, unsigned index,
                                         unsigned lane = threadIdx.x) const {
    Chunk chunk;
    CUDAFX_UNROLL
    for (int part = 0; part < Chunk::kParts; ++part)
      chunk.parts[part] =
          weights[(group * fragments_per_group + (index * Chunk::kParts + part)) * kWarpSize +
                  lane];
    return chunk;
  }
};

// How the outputs along one direction of the target are cut into groups. Cosited chroma needs the
// output before its own, so each row of `period` groups starts `lead` outputs early.
struct Tiling {
  int lead = 0;
  int period = 1;  // 1, 2 or 4

  constexpr int groups(int outputs) const {
    return ceil_div(outputs, period * kFragmentSide - lead) * period;
  }
  constexpr int first_output(int group) const {
    return group * kFragmentSide - lead * ((group >> period / 2) + 1);
  }
};

struct BandLayout {
  Tiling tiling;
  bool reads_down = false;  // its sources are rows
  bool ends_down = false;   // and its outputs
  bool is_precise = false;
  int gang = 1;  // groups that a warp takes at once, which must all be there

  constexpr int groups(int outputs) const { return round_up(tiling.groups(outputs), gang); }
};

// The bands of one launch.
class Bands {
 public:
  Bands(Gpu& gpu, TableCache& tables) : gpu_(gpu), tables_(tables) {}

  Band add(const FilterAxis& axis, const BandLayout& layout);
  // Has the GPU build those that have changed, so a filter may change on every frame without a
  // transfer or a wait.
  void build();

  struct Job {
    FilterAxis axis;
    BandLayout layout;
    Band band;
  };
  struct Jobs {
    Job job[2 * kMaxFilters + 2];
  };

 private:
  Gpu& gpu_;
  TableCache& tables_;
  Jobs stale_;
  int stale_count_ = 0;
};

}  // namespace cudafx
