#include "picture/picture.h"

namespace cudafx {
namespace {

Plane aligned_plane(uint8_t* memory, const PlaneFormat& format, Size pixels) {
  constexpr int kRowAlignment = 64;
  const Size texels = format.texels(pixels);
  return {memory, round_up(texels.width * format.texel_bytes, kRowAlignment), texels.width,
          texels.height, format.texel_bytes};
}

}  // namespace

Picture Picture::crop(const Rect& pixels) const {
  Picture part{format, pixels.size()};
  for (int p = 0; p < plane_count(); ++p) {
    const Rect wanted = format->planes[p].texels(pixels);
    part.planes[p] = planes[p].crop(wanted.intersection(Rect::of(planes[p].size())));
  }
  return part;
}

Picture Picture::field(int parity) const {
  Picture half{format, {size.width, (size.height + 1 - parity) / 2}};
  for (int p = 0; p < plane_count(); ++p) half.planes[p] = planes[p].field(parity);
  return half;
}

Picture Picture::in(uint8_t* memory, const Format& format, Size size) {
  Picture frame{&format, size};
  for (int p = 0; p < format.plane_count; ++p) {
    frame.planes[p] = aligned_plane(memory, format.planes[p], size);
    memory += frame.planes[p].stride * frame.planes[p].height;
  }
  return frame;
}

size_t Picture::bytes_for(const Format& format, Size size) {
  size_t bytes = 0;
  for (int p = 0; p < format.plane_count; ++p) {
    const Plane plane = aligned_plane(nullptr, format.planes[p], size);
    bytes += plane.stride * plane.height;
  }
  return bytes;
}

std::vector<PlanePart> parts_of(const Picture& frame, Packing packing, bool interlaced) {
  const int fields = interlaced ? 2 : 1;
  std::vector<PlanePart> parts;
  for (int p = 0; p < frame.plane_count(); ++p) {
    for (int eye = 0; eye < eye_count(packing); ++eye) {
      const Rect all = frame.format->planes[p].texels(eye_rect(frame.size, packing, eye));
      for (int row = 0; row < fields; ++row) {
        const Rect texels = Rect::between(all.x, all.y + row, all.right(), all.bottom());
        if (!texels.empty()) parts.push_back({p, texels, fields});
      }
    }
  }
  return parts;
}

}  // namespace cudafx
