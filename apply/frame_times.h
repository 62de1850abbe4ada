// Mends the times of frames where a muxer would otherwise leave some out.
#pragma once

#include "encoding.h"

namespace cudafx::apply {

// The encodebin has its video, and no sound yet.
void keep_every_frame(GstElement* encodebin, const Encoding& encoding);

}  // namespace cudafx::apply
