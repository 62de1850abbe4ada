// Video with its sound, written by libavcodec and libavformat.
#pragma once

#include "write/muxer.h"
#include "write/writer.h"

namespace cudafx::apply {

std::unique_ptr<Writer> open_clip_writer(const std::string& name, const Container& container,
                                         const WriteOptions& options, Control& control);

}  // namespace cudafx::apply
