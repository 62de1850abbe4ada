// Temporary planes and pictures, in a device's scratch memory. Their rows are aligned to 16 bytes.
#pragma once

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx {

Plane scratch_plane(Scratch& scratch, Size size, int texel_bytes);

// The new picture has the colorimetry, chroma siting, interlacing and stereo packing of `model`.
Picture scratch_picture(Scratch& scratch, const Picture& model, const Format& format, Size size);

inline Picture scratch_picture(Scratch& scratch, const Picture& model) {
  return scratch_picture(scratch, model, *model.format, model.size);
}

}  // namespace cudafx
