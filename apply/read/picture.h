// Pictures, and animated GIF and WebP, read by libvips as 8-bit sRGB or gray.
#pragma once

#include "read/reader.h"

namespace cudafx::apply {

enum class PictureKind : uint8_t { None, Jpeg, Jpeg2000, Png, Heif, MayBeAnimated, Other };

// Identifies the format by the file's first bytes, and never by its name.
PictureKind picture_kind_of(const std::string& path, Control& control);

std::unique_ptr<Reader> open_picture(const std::string& path, PictureKind kind, Control& control);

}  // namespace cudafx::apply
