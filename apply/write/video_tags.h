// Translates the colorimetry, field order, HDR metadata and stereo mode of caps for FFmpeg.
#pragma once

#include "ffmpeg/av.h"
#include "handles.h"

namespace cudafx::apply {

FieldOrder field_order_of(const GstBuffer* buffer, const GstVideoInfo& info);

// Sets the colorimetry, the chroma location and the pixel aspect ratio.
void tag_colours(AVCodecContext& encoder, const GstVideoInfo& info);
// Gives the container the mastering display and the content light level.
void tag_hdr(AVStream& stream, const GstCaps* caps);
// Has the encoder write the frame packing of a stereo pair.
void tag_stereo(AVFrame& frame, const GstVideoInfo& info);

}  // namespace cudafx::apply
