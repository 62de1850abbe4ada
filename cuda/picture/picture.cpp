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

Channel Picture::channel(int component) const {
  Plane plane = planes[format->components[component].plane];
  if (component == 0 && format->is_packed_422()) {
    plane.width = size.width;
    plane.texel_bytes = 2;
  }
  return {plane, format->first_bit(component), format->depth_of(component)};
}

Picture Picture::crop(const Rect& pixels) const {
  Picture part = *this;
  part.size = pixels.size();
  part.packing = Packing::Mono;
  if (pixels == Rect::of(size)) return part;
  for (int p = 0; p < plane_count(); ++p) {
    const Rect wanted = format->planes[p].texels(pixels);
    part.planes[p] = planes[p].crop(wanted.intersection(Rect::of(planes[p].size())));
  }
  return part;
}

Picture Picture::field(int parity) const {
  Picture half = *this;
  half.size.height = (size.height + 1 - parity) / 2;
  half.interlaced = false;
  for (int p = 0; p < plane_count(); ++p) half.planes[p] = planes[p].field(parity);
  return half;
}

Picture Picture::alike(uint8_t* memory, const Format& other, Size extent) const {
  Picture picture{&other, extent, {}, colorimetry, siting, interlaced, packing, top_field_first};
  for (int p = 0; p < other.plane_count; ++p) {
    picture.planes[p] = aligned_plane(memory, other.planes[p], extent);
    memory += picture.planes[p].stride * picture.planes[p].height;
  }
  return picture;
}

size_t Picture::bytes_for(const Format& format, Size size) {
  size_t bytes = 0;
  for (int p = 0; p < format.plane_count; ++p) {
    const Plane plane = aligned_plane(nullptr, format.planes[p], size);
    bytes += plane.stride * plane.height;
  }
  return bytes;
}

std::vector<PlanePart> parts_of(const Picture& picture) {
  const Packing packing = picture.packing;
  const int fields = picture.interlaced ? 2 : 1;
  std::vector<PlanePart> parts;
  for (int p = 0; p < picture.plane_count(); ++p) {
    for (int eye = 0; eye < eye_count(packing); ++eye) {
      const Rect all = picture.format->planes[p].texels(eye_rect(picture.size, packing, eye));
      for (int row = 0; row < fields; ++row) {
        const Rect texels = Rect::between(all.x, all.y + row, all.right(), all.bottom());
        if (!texels.empty()) parts.push_back({p, texels, fields});
      }
    }
  }
  return parts;
}

}  // namespace cudafx
