// The crop, orientation and placement of a picture, which cudareformat, cudareframe and the mixer
// share.
#pragma once

#include "reformat/reformat.h"
#include "runtime/plan.h"
#include "runtime/property.h"

namespace cudafx::gst {

// The settings of an element that crops derive from this.
struct Crop {
  int crop_left = 0;
  int crop_right = 0;
  int crop_top = 0;
  int crop_bottom = 0;

  bool leaves_anything_of(Size size) const {
    return int64_t{crop_left} + crop_right < size.width &&
           int64_t{crop_top} + crop_bottom < size.height;
  }
  bool operator==(const Crop&) const = default;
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

template <class Settings>
void add_crop_properties(std::vector<Property>& properties) {
  for (const auto& [name, nick, side] : {std::tuple{"crop-left", "Crop left", &Settings::crop_left},
                                         {"crop-right", "Crop right", &Settings::crop_right},
                                         {"crop-top", "Crop top", &Settings::crop_top},
                                         {"crop-bottom", "Crop bottom", &Settings::crop_bottom}}) {
    properties.push_back(number<Settings, int>(
        {name, nick, "Input pixels to cut off this side, before all else", Affects::Plan}, side, 0,
        G_MAXINT));
  }
}

Orientation orientation_of(GstVideoOrientationMethod method);

// Adds the copies of the picture that BorderStyle::Blur draws around the map's parts.
void add_blurred_borders(CoordinateMap& map, Size frame, Packing packing);

// The input after cropping and reorienting.
class Framing {
 public:
  // The crop applies to each eye of `visible`. Throws if that leaves nothing.
  Framing(const Plan& plan, const Rect& visible, const Crop& crop, Orientation orientation);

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
