// Where cudacomposite finds each view, and where it puts it.
#pragma once

#include <vector>

#include "compose/composite.h"
#include "runtime/fields.h"
#include "runtime/video.h"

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
  Views input;  // a Placement's view counts through the buffers, and the views within each

  // The output.
  std::vector<Placement> placements;
  Size size;
  Fraction frame_rate;
  Fraction pixel_aspect;  // of the frame as a flat picture, had the views kept their shape
  GstVideoMultiviewMode mode = GST_VIDEO_MULTIVIEW_MODE_MONO;
  unsigned flags = 0;  // GstVideoMultiviewFlags

  // Throws the reason, if the input doesn't suit the settings.
  static Arrangement of(const Video& in, const CompositeSettings& settings,
                        bool rate_counts_buffers);
};

}  // namespace cudafx::gst
