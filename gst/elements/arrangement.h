// Works out where cudacomposite finds each view in its input, and where it puts it in the output.
#pragma once

#include <vector>

#include "compose/composite.h"
#include "runtime/caps_fields.h"
#include "runtime/video_caps.h"

namespace cudafx::gst {

enum class OutputLayout : uint8_t { SideBySide, TopBottom, Grid, Left, Right, Anaglyph };
enum class InputLayout : uint8_t { Auto, FrameByFrame, SideBySide, TopBottom };

inline constexpr int kMaxViews = 64;

struct CompositeSettings {
  OutputLayout layout = OutputLayout::SideBySide;
  InputLayout input_layout = InputLayout::Auto;
  bool half = false;
  bool swap = false;
  int columns = 0;
};

const char* name_of(OutputLayout layout);

struct Arrangement {
  // A placement's view index counts through the buffers, and through the views within each.
  Views input;

  // The remaining members describe the output.
  std::vector<Placement> placements;
  Size size;
  Fraction frame_rate;
  Fraction pixel_aspect;  // This is the pixel aspect ratio before any squeezing by half=true.
  GstVideoMultiviewMode mode = GST_VIDEO_MULTIVIEW_MODE_MONO;
  unsigned flags = 0;  // These are GstVideoMultiviewFlags.

  // Throws an error that gives the reason if the input does not suit the settings.
  static Arrangement of(const VideoCaps& in, const CompositeSettings& settings,
                        bool rate_counts_buffers);
};

}  // namespace cudafx::gst
