// Owning types and small helpers for GLib and GStreamer.
#pragma once

#include <gst/video/video.h>

#include "core/error.h"
#include "core/geometry.h"
#include "runtime/handles.h"

namespace cudafx::apply {

using gst::BufferPtr;
using gst::CapsPtr;
using gst::ObjectPtr;
using SamplePtr = gst::MiniObjectPtr<GstSample>;

template <class T>
using GObjectPtr = std::unique_ptr<T, gst::Releaser<g_object_unref>>;

// A picture lasts this long, and so does a frame that has neither a duration nor a frame rate.
inline constexpr GstClockTime kDefaultFrameDuration = GST_SECOND / 25;

// Returns the error's message, and frees the error.
inline std::string take_message(GError* error) {
  const std::unique_ptr<GError, gst::Releaser<g_error_free>> owned(error);
  return error != nullptr ? error->message : "";
}

inline GstPad* first_pad(GList* pads) {
  return pads != nullptr ? GST_PAD(pads->data) : nullptr;
}

inline CapsPtr caps_of(const std::string& text) {
  return CapsPtr(gst_caps_from_string(text.c_str()));
}

inline CapsPtr caps_of_size(Size size, Size pixel_aspect_ratio) {
  return caps_of(concat("video/x-raw(ANY),width=", size.width, ",height=", size.height,
                        ",pixel-aspect-ratio=", pixel_aspect_ratio.width, '/',
                        pixel_aspect_ratio.height));
}

// The result has an unknown format if the caps are null or don't describe raw video.
inline GstVideoInfo info_of(const GstCaps* caps) {
  GstVideoInfo info;
  gst_video_info_init(&info);
  if (caps != nullptr) gst_video_info_from_caps(&info, caps);
  return info;
}

inline GstVideoInfo info_at(GstPad* pad) {
  return info_of(CapsPtr(gst_pad_get_current_caps(pad)).get());
}

inline GstClockTime duration_of(const GstBuffer* buffer, const GstVideoInfo& info) {
  // At a variable frame rate, h264parse gives every frame a duration of one nanosecond.
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && buffer->duration >= GST_USECOND)
    return buffer->duration;
  return info.fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n)
                        : kDefaultFrameDuration;
}

inline std::string lower_case_extension(const std::string& name) {
  const size_t dot = name.find_last_of("./");
  if (dot == std::string::npos || name[dot] != '.') return "";
  return gst::take_string(g_ascii_strdown(&name[dot + 1], -1));
}

struct MappedFrame : GstVideoFrame {
  MappedFrame(GstBuffer* frame, const GstVideoInfo& layout, GstMapFlags access) : GstVideoFrame() {
    if (!gst_video_frame_map(this, &layout, frame, access))
      throw Error(Cause::Input, "a frame's memory can't be mapped");
  }
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame() { gst_video_frame_unmap(this); }
};

}  // namespace cudafx::apply
