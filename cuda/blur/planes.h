// Blurs and redactions filter one plane at a time, so they need a format whose planes can be
// filtered separately. Packed 4:2:2 gets there without a copy, as two aliased planes:
//
//     bytes     U  Y  V  Y  U  Y  V  Y
//     plane 0  [.  Y][.  Y][.  Y][.  Y]
//     plane 1  [U  .  V  .][U  .  V  .]
//
// Both are read as 16-bit samples. One byte of each sample belongs to the other plane, and a store
// must preserve it.
#pragma once

#include <functional>

#include "core/device.h"
#include "picture/picture.h"

namespace cudafx::detail::blur {

// Whether this is the format that with_separate_planes() makes of packed 4:2:2.
constexpr bool has_aliased_planes(const Format& format) {
  return format.depth == 8 && format.plane_count == 2 && format.planes[0].texel_bytes == 2;
}

// Calls `work(in, out)`: with aliased planes for packed 4:2:2, and otherwise in the format's
// working_format(). If `in` and `out` are one picture, so are those that `work` gets.
void with_separate_planes(Device& device, const Picture& in, const Picture& out, bool premultiply,
                          const std::function<void(const Picture&, const Picture&)>& work);

}  // namespace cudafx::detail::blur
