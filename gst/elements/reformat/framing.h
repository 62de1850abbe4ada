// What cudareformat takes of its input, which way up, and where that goes in the output.
#pragma once

#include "reformat/reformat.h"
#include "runtime/plan.h"

namespace cudafx::gst {

struct Margins {
  int left = 0;
  int right = 0;
  int top = 0;
  int bottom = 0;
};

Orientation orientation_of(GstVideoOrientationMethod method);

// The input, cropped and turned.
class Framing {
 public:
  // The margins are cut off each eye of `visible`. Throws if that leaves nothing.
  Framing(const Plan& plan, const Rect& visible, const Margins& crop, Orientation orientation);

  // Of the whole frame, as it would be without scaling.
  Size size() const { return size_; }
  Fraction pixel_aspect() const { return pixel_aspect_; }

  // Sets the plan's map and geometry, for this output.
  void place(Plan& plan, const Format& format, Size size, Fraction pixel_aspect, Fit how) const;

 private:
  std::vector<Rect> eyes_;
  Orientation orientation_;
  Size size_;
  Fraction pixel_aspect_;
};

}  // namespace cudafx::gst
