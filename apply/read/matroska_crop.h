// Matroska's PixelCrop elements, which FFmpeg's demuxer skips before version 7.1.
#pragma once

#include <vector>

#include "ffmpeg/av.h"

namespace cudafx::apply {

// Call this right after avformat_open_input(). It returns the crop of each stream, and corrects the
// sample aspect ratios of those that have one. The read position is preserved. For any other
// container, and where FFmpeg reads the crop itself, the result is empty.
std::vector<Crop> read_matroska_crops(AVFormatContext& format);

}  // namespace cudafx::apply
