// Pixel formats and pictures, between FFmpeg and GStreamer.
#pragma once

#include <functional>

#include "ffmpeg/av.h"
#include "handles.h"

struct SwsContext;

namespace cudafx::apply {

// GST_VIDEO_FORMAT_UNKNOWN unless the plugin takes a format with the same layout.
GstVideoFormat gst_format_of(AVPixelFormat format);
AVPixelFormat av_format_of(GstVideoFormat format);

struct Planes {
  std::array<uint8_t*, 4> data{};
  std::array<int, 4> stride{};

  static Planes of(const AVFrame& frame);
  static Planes of(const GstVideoFrame& frame);
};

// Copies a rectangle of bytes, as av_image_copy_plane does on the host.
using CopyRect = std::function<void(uint8_t* to, int to_stride, const uint8_t* from,
                                    int from_stride, int row_bytes, int rows)>;

// Copies a picture of the given size. If `to` is a 4:2:0 picture whose odd sides were rounded up,
// `pads` repeats the last column and row of luma there.
void copy_planes(const Planes& to, const Planes& from, AVPixelFormat format, Size size,
                 const CopyRect& copy, bool pads = false);

// Changes a frame's pixel format with libswscale. YUV keeps its matrix and its range.
class FormatConverter {
 public:
  FormatConverter();
  ~FormatConverter();

  // The frame must name its matrix and its range. The result has the frame's other properties.
  FramePtr convert(const AVFrame& frame, AVPixelFormat format);

 private:
  std::unique_ptr<SwsContext, void (*)(SwsContext*)> context_;
  std::array<int, 7> configuration_{};  // what the context was made for
};

}  // namespace cudafx::apply
