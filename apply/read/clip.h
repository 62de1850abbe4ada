// Video that libavformat and libavcodec read.
#pragma once

#include "read/demuxer.h"
#include "read/reader.h"

namespace cudafx::apply {

std::unique_ptr<Reader> open_clip(const std::string& name, ReadOptions options, Control& control);

}  // namespace cudafx::apply
