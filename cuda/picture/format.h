// Pixel formats, as rows of data.
//
// A plane is a grid of texels. A texel is one to four bytes of interleaved samples: a pixel of
// RGBA, a U and V pair of NV12, or two pixels of UYVY.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/geometry.h"

namespace cudafx {

inline constexpr int kMaxPlanes = 3;
inline constexpr int kNoChannel = -1;

enum class Model : uint8_t { Rgb, Yuv, Gray };

struct PlaneFormat {
  int texel_bytes = 0;
  int x_shift = 0;  // a texel covers 2^x_shift columns of pixels
  int y_shift = 0;  // and 2^y_shift rows

  constexpr Size texels(Size pixels) const {
    return {ceil_div(pixels.width, 1 << x_shift), ceil_div(pixels.height, 1 << y_shift)};
  }
  // The texels whose first pixel is within `pixels`.
  constexpr Rect texels(const Rect& pixels) const {
    const Size before = texels(Size{pixels.x, pixels.y});
    const Size through = texels(Size{pixels.right(), pixels.bottom()});
    return Rect::between(before.width, before.height, through.width, through.height);
  }
};

// Where a colour component lives. Packed 4:2:2 has its second luma two channels after the first.
struct Component {
  int plane = 0;
  int channel = 0;
};

struct Format {
  std::string_view name;  // as GStreamer spells it
  Model model = Model::Rgb;
  int plane_count = 1;
  std::array<PlaneFormat, kMaxPlanes> planes{};
  std::array<Component, 3> components{};  // R, G, B or Y, U, V
  int alpha = kNoChannel;
  int depth = 8;  // bits of a sample that count
  int shift = 0;  // unused bits below them

  constexpr int sample_bytes() const { return depth > 8 ? 2 : 1; }
  constexpr bool has_alpha() const { return alpha != kNoChannel; }
  constexpr bool is_packed_422() const { return model == Model::Yuv && plane_count == 1; }

  // The pixels that share one chroma sample.
  constexpr Size chroma_block() const {
    const PlaneFormat& chroma = planes[plane_count - 1];
    return {1 << chroma.x_shift, 1 << chroma.y_shift};
  }
};

// Throws if there is no such format.
const Format& format_named(std::string_view name);

}  // namespace cudafx
