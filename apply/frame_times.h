// Mends the times of frames where a muxer would otherwise leave some out.
#pragma once

#include "encoding.h"

namespace cudafx::apply {

// Gives a time to each frame that reaches the element without one, as bare Motion JPEG does.
void time_every_frame(GstElement* element);

// The encodebin has its video, and no sound yet.
void keep_last_frames(GstElement* encodebin, const Encoding& encoding);

}  // namespace cudafx::apply
