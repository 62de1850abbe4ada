// Views of pixels that someone else owns, in host or GPU memory, at any alignment.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "picture/format.h"

namespace cudafx {

struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;  // negative for a bottom-up picture
  int width = 0;         // in texels
  int height = 0;
  int texel_bytes = 0;

  constexpr Size size() const { return {width, height}; }
  constexpr int row_bytes() const { return width * texel_bytes; }
  constexpr uint8_t* row(int y) const { return data + y * stride; }
  constexpr uint8_t* texel(int x, int y) const { return row(y) + ptrdiff_t{x} * texel_bytes; }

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
};

// Planes know their own sizes. In a field, the chroma may be a row short of half the luma.
struct Picture {
  const Format* format = nullptr;
  Size size;
  std::array<Plane, kMaxPlanes> planes{};

  int plane_count() const { return format->plane_count; }

  // A chroma sample goes with its first pixel. Packed 4:2:2 can be cut only between texels.
  Picture crop(const Rect& pixels) const;
  Picture field(int parity) const;

  // A frame with aligned rows in the `bytes_for(format, size)` bytes at `memory`.
  static Picture in(uint8_t* memory, const Format& format, Size size);
  static size_t bytes_for(const Format& format, Size size);
};

// Calls `work(in, out)` on the frames, or on each pair of fields that has any rows.
template <class Work>
void for_each_field(const Picture& in, const Picture& out, bool interlaced, const Work& work) {
  if (!interlaced) return work(in, out);
  for (int parity = 0; parity < lesser(2, out.size.height); ++parity) {
    work(in.field(parity), out.field(parity));
  }
}

// What a filter may mix in one plane: one field of one eye.
struct PlanePart {
  int plane = 0;
  Rect texels;       // its first column and row, and the bounds of the rest
  int row_step = 1;  // 2 in a field

  constexpr Plane of(const Picture& frame) const {
    const Plane eye = frame.planes[plane].crop(texels);
    return row_step == 1 ? eye : eye.field(0);
  }
};

// All that aren't empty.
std::vector<PlanePart> parts_of(const Picture& frame, Packing packing, bool interlaced);

}  // namespace cudafx
