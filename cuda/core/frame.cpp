#include "core/frame.h"

namespace cudafx {
namespace {

Plane aligned_plane(uint8_t* memory, const PlaneFormat& format, Size pixels) {
  constexpr int kRowAlignment = 64;
  const Size texels = format.texels(pixels);
  return {memory, round_up(texels.width * format.texel_bytes, kRowAlignment), texels.width,
          texels.height, format.texel_bytes};
}

}  // namespace

Frame Frame::crop(const Rect& pixels) const {
  Frame part{format, pixels.size()};
  for (int p = 0; p < plane_count(); ++p) {
    const PlaneFormat& plane = format->planes[p];
    const Size texels = plane.texels(pixels.size());
    const Rect wanted{pixels.x >> plane.x_shift, pixels.y >> plane.y_shift, texels.width,
                      texels.height};
    part.planes[p] = planes[p].crop(wanted.intersection(Rect::of(planes[p].size())));
  }
  return part;
}

Frame Frame::field(int parity) const {
  Frame half{format, {size.width, (size.height + 1 - parity) / 2}};
  for (int p = 0; p < plane_count(); ++p) half.planes[p] = planes[p].field(parity);
  return half;
}

Frame Frame::in(uint8_t* memory, const Format& format, Size size) {
  Frame frame{&format, size};
  for (int p = 0; p < format.plane_count; ++p) {
    frame.planes[p] = aligned_plane(memory, format.planes[p], size);
    memory += frame.planes[p].stride * frame.planes[p].height;
  }
  return frame;
}

size_t Frame::bytes_for(const Format& format, Size size) {
  size_t bytes = 0;
  for (int p = 0; p < format.plane_count; ++p) {
    const Plane plane = aligned_plane(nullptr, format.planes[p], size);
    bytes += plane.stride * plane.height;
  }
  return bytes;
}

}  // namespace cudafx
