// Blurs and redactions go plane by plane. Packed 4:2:2 is then two layers of one memory:
//
//     bytes     U  Y  V  Y  U  Y  V  Y
//     plane 0  [.  Y][.  Y][.  Y][.  Y]
//     plane 1  [U  .  V  .][U  .  V  .]
//
// Each is read as samples of 16 bits, half of which are the other's and must be left alone.
#pragma once

#include <functional>

#include "core/device.h"

namespace cudafx {

constexpr bool is_layered(const Format& format) {
  return format.depth == 8 && format.plane_count == 2 && format.planes[0].texel_bytes == 2;
}

// Calls `work(in, out)`, on layers or else in the working format. One picture given as both stays
// one picture.
void in_planes(Device& device, const Picture& in, const Picture& out, bool premultiply,
               const std::function<void(const Picture&, const Picture&)>& work);

}  // namespace cudafx
