#pragma once

#include <gst/gst.h>

#include <memory>

#include "core/coverage.h"

namespace cudafx::gst {

// A box or a mask that the element's settings have selected.
struct Detection {
  Rect box;
  GQuark label = 0;
  std::optional<uint64_t> track{};
  std::shared_ptr<const Coverage> outline{};  // A mask gives an outline, which includes the margin.
  // The detection is this much older than the frame that carried it.
  GstClockTime age = 0;

  // Scales the detection to a frame of another size that shows the same scene.
  Detection resized(Size from, Size to) const {
    if (from == to) return *this;
    Detection scaled = *this;
    scaled.box = Coverage({box}).stretched(Rect::of(from), Rect::of(to)).bounds();
    if (outline)
      scaled.outline = std::make_shared<Coverage>(outline->stretched(Rect::of(from), Rect::of(to)));
    return scaled;
  }
};

}  // namespace cudafx::gst
