// A decoded frame's colours and layout, as caps.
#pragma once

#include "ffmpeg/pixels.h"

namespace cudafx::apply {

// The format of the samples, also where the frame is in a GPU's memory.
AVPixelFormat sample_format_of(const AVFrame& frame);

// Gives the frame the range, matrix and chroma location that players assume where it names none.
// Throws if the elements can't convert its matrix.
void complete_colour_tags(AVFrame& frame);

// What the frame itself doesn't know.
struct FrameContext {
  const AVStream& track;
  AVRational pixel_shape;
  AVRational rate;
  Fields fields;
};

// The frame has complete colour tags, and a format that the elements take.
CapsPtr caps_for(const AVFrame& frame, const FrameContext& context);

}  // namespace cudafx::apply
