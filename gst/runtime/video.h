#pragma once

#include <gst/video/video.h>

#include "picture/picture.h"
#include "runtime/fields.h"
#include "runtime/light_caps.h"

namespace cudafx::gst {

inline constexpr const char* kCudaMemoryFeature = "memory:CUDAMemory";

// How a stream holds its views. A bundle is the buffers that show one moment.
struct Views {
  Packing packing = Packing::Mono;
  int per_buffer = 1;  // above 1 if they are separated
  int buffers = 1;     // in a bundle; above 1 if they come frame by frame
  // By GStreamer's convention the frame rate counts bundles, but decoders count buffers.
  bool rate_counts_buffers = false;
};

// Fixed caps, parsed, with GStreamer's defaults in place of what they leave out.
struct Video {
  GstVideoInfo info{};
  const Format* format = nullptr;
  bool in_cuda_memory = false;
  bool is_tagged = false;  // with a colorimetry
  HdrFields hdr_fields;

  // Throws if the caps aren't video that the elements can handle.
  static Video from(const GstCaps* caps);
  // With the defaults for all else.
  static Video of(GstVideoFormat format, Size size);

  Size size() const { return {info.width, info.height}; }
  Fraction rate() const { return {info.fps_n, info.fps_d}; }
  Fraction pixel_aspect() const { return {info.par_n, info.par_d}; }
  Views views() const;
  Colorimetry colorimetry() const;
  // All but the planes, and the fields and eyes, which caps alone don't settle.
  Picture picture() const;
  bool is_interlaced(const GstBuffer* buffer) const;
};

// What GStreamer assumes of untagged YUV of this height.
GstVideoInfo yuv_defaults(int height);
// For YUV whose source names none.
GstVideoColorMatrix usual_matrix(GstVideoColorPrimaries primaries, int height);

}  // namespace cudafx::gst
