// The colour space that caps describe: transfer function, primaries and static HDR metadata.
#pragma once

#include <gst/video/video.h>

#include <string>

#include "picture/colour.h"

namespace cudafx::gst {

// All SDR transfer functions are close enough to be treated as one, and so are the primaries of SD
// and HD video.
ColourSpace colour_space_of(const GstVideoColorimetry& colorimetry);
std::string describe_colour_space(const GstVideoColorimetry& colorimetry);

// The peak luminance of a stream, and where that figure came from.
struct PeakLuminance {
  double level = 0;  // The unit is cd/m².
  std::string origin;

  bool operator==(const PeakLuminance&) const = default;
};

// The caps fields mastering-display-info and content-light-level, as strings. An absent field is
// empty.
struct HdrMetadata {
  std::string mastering_display;
  std::string content_light;

  static HdrMetadata from(const GstStructure* caps);
  static void remove_from(GstStructure* caps);
  // Adds the fields to `caps`, except where the caps demand other values.
  void add_to(GstStructure* caps) const;

  // Returns the peak luminance of PQ video. Implausible figures are ignored.
  PeakLuminance peak() const;

  bool operator==(const HdrMetadata&) const = default;
};

}  // namespace cudafx::gst
