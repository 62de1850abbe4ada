// Any picture to any other, at any size and in any orientation, in one pass over memory.
#pragma once

#include "resample/pass.h"

namespace cudafx {

struct ResampleParams {
  Method method = Method::Bicubic;
  AlphaMode alpha_mode = AlphaMode::Weighted;
  bool dither = false;
  double source_peak = 0;     // as for a ColourMap
  bool fields_cover = false;  // for Method::Area: each covers the other exactly, as in downsample()

  bool operator==(const ResampleParams&) const = default;
};

inline constexpr const char* kInterlacedOnItsSide =
    "interlaced video can't be turned on its side; deinterlace it first";

// Whether they differ at most in layout, depth and alpha.
bool has_same_samples(const Picture& in, const Picture& out);
// Whether the same bytes mean the same in both.
bool is_coded_alike(const Picture& in, const Picture& out);

// Draws one placement; docs/cudareformat.md defines the result. If `to` starts within a chroma
// sample or a pair of fields, the pixels before it in that block are overwritten too.
void resample(Device& device, TableCache& tables, const Picture& in, const Picture& out,
              const Placement& placement, const ResampleParams& params,
              std::span<const Twin> twins = {});

// Whether resample() can draw such a placement many times in one launch, as a wall of like cameras
// needs. The twins' planes then have the same strides, and start as aligned as its own.
bool takes_twins(const Device& device, const Picture& in, const Picture& out,
                 const ResampleParams& params);

}  // namespace cudafx
