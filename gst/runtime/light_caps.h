// What caps say of light: transfer, primaries, and HDR's static metadata.
#pragma once

#include <gst/video/video.h>

#include <string>

#include "picture/colour.h"

namespace cudafx::gst {

// The SDR transfers are close enough to count as one, and so are the primaries of SD and HD.
ColourSpace light_of(const GstVideoColorimetry& colorimetry);
std::string light_in_words(const GstVideoColorimetry& colorimetry);

struct Peak {
  double level = 0;  // in cd/m²
  std::string origin;

  bool operator==(const Peak&) const = default;
};

// Two fields of caps, as they are spelled there. Empty where they are absent.
struct HdrFields {
  std::string mastering_display;
  std::string content_light;

  static HdrFields in(const GstStructure* caps);
  static void remove_from(GstStructure* caps);
  // Unless it has others.
  void add_to(GstStructure* caps) const;

  // Of PQ video. Figures that can't be true are passed over.
  Peak peak() const;

  bool operator==(const HdrFields&) const = default;
};

}  // namespace cudafx::gst
