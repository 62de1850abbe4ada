// An owning type for libvips's images, and its errors as exceptions.
#pragma once

#include <vips/vips.h>

#include "handles.h"

namespace cudafx::apply {

using ImagePtr = GObjectPtr<VipsImage>;

// Throws an error that names the attempted action and has the first line of libvips's message.
[[noreturn]] inline void throw_vips_error(const auto&... attempt) {
  const std::string lines = gst::take_string(vips_error_buffer_copy());
  throw Error(Cause::Input, attempt..., ": ", lines.substr(0, lines.find('\n')));
}

}  // namespace cudafx::apply
