// A view of a two-dimensional array that someone else owns, in host or GPU memory, at any
// alignment. Its elements are called texels; picture/format.h says what they hold.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/geometry.h"

namespace cudafx {

struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;  // in bytes, and negative for a bottom-up picture
  int width = 0;         // in texels
  int height = 0;
  int texel_bytes = 0;

  constexpr Size size() const { return {width, height}; }
  constexpr int row_bytes() const { return width * texel_bytes; }
  constexpr uint8_t* row(int y) const { return data + y * stride; }
  constexpr uint8_t* texel(int x, int y) const { return row(y) + ptrdiff_t{x} * texel_bytes; }

  // Whether every row starts at a multiple of `bytes`, and a 32-bit offset reaches every texel.
  CUDAFX_PORTABLE bool is_aligned(unsigned bytes) const {
    return (reinterpret_cast<uintptr_t>(data) | stride) % bytes == 0 && stride > 0 &&
           stride * height <= UINT32_MAX;
  }

  constexpr Plane crop(const Rect& texels) const {
    return {texel(texels.x, texels.y), stride, texels.width, texels.height, texel_bytes};
  }
  // The even (0) or odd (1) rows.
  constexpr Plane field(int parity) const {
    return {row(parity), 2 * stride, width, (height + 1 - parity) / 2, texel_bytes};
  }
  constexpr Plane upside_down() const {
    return {row(height - 1), -stride, width, height, texel_bytes};
  }
  bool operator==(const Plane&) const = default;
};

// Turns a texel size of 1 to 4 bytes into a template argument: calls `work.operator()<bytes>()`.
template <class Work>
CUDAFX_PORTABLE auto dispatch_texel_bytes(int bytes, const Work& work) {
  if (bytes == 1) return work.template operator()<1>();
  if (bytes == 2) return work.template operator()<2>();
  if (bytes == 3) return work.template operator()<3>();
  return work.template operator()<4>();
}

}  // namespace cudafx
