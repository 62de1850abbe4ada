#pragma once

#include <gst/video/video.h>

#include "core/colour.h"
#include "core/format.h"

namespace cudafx::gst {

inline constexpr const char* kCudaMemoryFeature = "memory:CUDAMemory";

// Fixed caps, parsed, with GStreamer's defaults in place of what they leave out.
struct Video {
  GstVideoInfo info{};
  const Format* format = nullptr;
  bool in_cuda_memory = false;
  bool is_tagged = false;  // with a colorimetry

  // Throws if the caps aren't video that the elements can handle.
  static Video from(const GstCaps* caps);

  Size size() const { return {info.width, info.height}; }
  Colorimetry colorimetry() const;
  bool is_interlaced(const GstBuffer* buffer) const;
};

// What GStreamer assumes of untagged YUV of this height.
GstVideoInfo yuv_defaults(int height);

}  // namespace cudafx::gst
