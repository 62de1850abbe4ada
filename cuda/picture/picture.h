// Views of pixels that someone else owns, in host or GPU memory, at any alignment.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "picture/colour.h"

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

  // Whether all rows start at a multiple of `bytes`, and 32 bits reach them from the first.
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
};

// Calls `work.operator()<bytes>()`.
template <class Work>
CUDAFX_PORTABLE auto dispatch_texel_bytes(int bytes, const Work& work) {
  if (bytes == 1) return work.template operator()<1>();
  if (bytes == 2) return work.template operator()<2>();
  if (bytes == 3) return work.template operator()<3>();
  return work.template operator()<4>();
}

// One component's samples, in any format. Its plane has a texel for each.
struct Channel {
  Plane plane;
  int first_bit = 0;
  int depth = 8;

  constexpr uint32_t peak() const { return (1U << depth) - 1; }

  constexpr uint32_t at(int x, int y) const {
    const uint8_t* bytes = plane.texel(x, y) + first_bit / 8;
    return depth == 8 ? bytes[0] : read_bytes(bytes, depth > 8 ? 2 : 1) >> first_bit % 8 & peak();
  }

  // Four times the mean of a block of up to 2x2 samples, counted in such blocks. The edges repeat.
  constexpr uint32_t fourfold_mean(int x, int y, Size block) const {
    const auto column = [&](int right) {
      const int at_x = min(x * block.width + right, plane.width - 1);
      return at(at_x, min(y * block.height, plane.height - 1)) +
             at(at_x, min((y + 1) * block.height - 1, plane.height - 1));
    };
    return column(0) + column(block.width - 1);
  }
};

// Pixels, and what they mean. Planes know their own sizes: in a field, the chroma may be a row
// short of half the luma.
struct Picture {
  const Format* format = nullptr;
  Size size;
  std::array<Plane, kMaxPlanes> planes{};
  Colorimetry colorimetry{};
  Siting siting{};
  bool interlaced = false;
  Packing packing = Packing::Mono;

  int plane_count() const { return format->plane_count; }
  Channel channel(int component) const;

  // A chroma sample goes with its first pixel. Packed 4:2:2 can be cut only between texels. The
  // result is one view, whatever the packing was.
  Picture crop(const Rect& pixels) const;
  Picture eye(int index) const { return crop(eye_rect(size, packing, index)); }
  Picture field(int parity) const;

  // A picture of the same meaning, with aligned rows in the `bytes_for(other, extent)` at `memory`.
  Picture alike(uint8_t* memory, const Format& other, Size extent) const;
  static size_t bytes_for(const Format& format, Size size);
};

// Calls `work(in, out)` on the pictures, or on each pair of fields that has any rows.
template <class Work>
void for_each_field(const Picture& in, const Picture& out, const Work& work) {
  if (!in.interlaced) return work(in, out);
  for (int parity = 0; parity < min(2, out.size.height); ++parity) {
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
std::vector<PlanePart> parts_of(const Picture& picture);

}  // namespace cudafx
