// Negotiates the caps fields that define what samples mean: format, colorimetry and chroma-site.
#pragma once

#include "runtime/video_caps.h"

namespace cudafx::gst {

// Returns the input's colorimetry, with the matrix and range adapted to another colour model.
GstVideoColorimetry colorimetry_as(Model model, const VideoCaps& in);

// Writes the input's colorimetry and chroma site explicitly into `out`. GStreamer derives missing
// fields from the frame size, so downstream could otherwise assume different ones after scaling.
void inherit_colour(const VideoCaps& in, GstStructure* out);

// Fixates all three fields as close to the input as `out` allows, and copies the HDR metadata if it
// still applies. Returns a score for the loss of quality, which is 0 if nothing changes.
int choose_colour(const VideoCaps& in, GstStructure* out);

}  // namespace cudafx::gst
