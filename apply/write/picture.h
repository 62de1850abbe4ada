// PNG and JPEG, written by libvips in sRGB and with square pixels.
#pragma once

#include "write/writer.h"

namespace cudafx::apply {

std::unique_ptr<Writer> open_png_writer(const std::string& name);
// What is transparent is composited over white. The quality goes from 1 to 100.
std::unique_ptr<Writer> open_jpeg_writer(const std::string& name, int quality);

}  // namespace cudafx::apply
