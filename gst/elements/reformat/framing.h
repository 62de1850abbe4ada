// The crop, orientation and placement of a picture, which cudareformat, cudareframe and the mixer
// share.
#pragma once

#include "reformat/reformat.h"
#include "runtime/plan.h"
#include "runtime/property.h"

namespace cudafx::gst {

struct Margins {
  int left = 0;
  int right = 0;
  int top = 0;
  int bottom = 0;

  bool leave_anything_of(Size size) const {
    return int64_t{left} + right < size.width && int64_t{top} + bottom < size.height;
  }
};

template <class Settings>
Property method_property(Method Settings::* member) {
  return choice(
      {"method", "Method", "The filter, which widens when shrinking so that nothing aliases"},
      member, "GstCudaFxMethod",
      {{Method::Nearest, "nearest", "The nearest sample"},
       {Method::Bilinear, "bilinear", "Bilinear"},
       {Method::Bicubic, "bicubic", "Catmull-Rom"},
       {Method::Lanczos, "lanczos", "Lanczos, with three lobes"},
       {Method::Area, "area", "The mean of the area that a sample covers"}});
}

// Adds the four crop properties, for a settings struct that has members of the same names.
template <class Settings>
void add_crop_properties(std::vector<Property>& properties) {
  for (const auto& [name, nick, side] : {std::tuple{"crop-left", "Crop left", &Settings::crop_left},
                                         {"crop-right", "Crop right", &Settings::crop_right},
                                         {"crop-top", "Crop top", &Settings::crop_top},
                                         {"crop-bottom", "Crop bottom", &Settings::crop_bottom}}) {
    properties.push_back(
        number({name, nick, "Input pixels to cut off this side, before all else", Affects::Plan},
               side, 0, G_MAXINT));
  }
}

Orientation orientation_of(GstVideoOrientationMethod method);

// Adds the copies of the picture that BorderStyle::Blur draws around the map's parts.
void add_blurred_borders(CoordinateMap& map, Size frame, Packing packing);

// The input after cropping and reorienting.
class Framing {
 public:
  // The margins are cropped from each eye of `visible`. Throws if that leaves nothing.
  Framing(const Plan& plan, const Rect& visible, const Margins& crop, Orientation orientation);

  // Returns the size that the whole frame would have without scaling.
  Size size() const { return size_; }
  Fraction pixel_aspect() const { return pixel_aspect_; }

  // Sets the plan's map and geometry for an output of this format, size and pixel aspect ratio.
  void place(Plan& plan, const Format& format, Size size, Fraction pixel_aspect, Fit how) const;

 private:
  std::vector<Rect> eyes_;
  Orientation orientation_;
  Size size_;
  Fraction pixel_aspect_;
};

}  // namespace cudafx::gst
