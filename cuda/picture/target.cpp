#include "picture/target.h"

#include <utility>

namespace cudafx {
namespace {

int aligned_width(const Plane& plane) {
  const unsigned bytes = plane.texel_bytes == 3 ? 4 : 4 * plane.texel_bytes;
  return plane.is_aligned(bytes) ? plane.width : 0;
}

ChromaTaps taps_for(int pixels, Site site) {
  if (pixels == 1) return {0, 1, 0};
  return site == Site::Cosited ? ChromaTaps{0.25, 0.5, 0.25} : ChromaTaps{0, 0.5, 0.5};
}

Target float_target(const Picture& picture) {
  const Format& format = *picture.format;
  Target target{.size = picture.size, .sample_type = format.sample_type};
  for (int c = 0; c < 3 && format.has(c); ++c) {
    const int index = format.components[c].plane;
    Plane plane = picture.planes[index];
    plane.data += format.first_bit(c) / 8;
    const bool is_dense = plane.texel_bytes == format.sample_bytes();
    target.planes[target.plane_count++] = {plane, index, is_dense ? aligned_width(plane) : 0};
    target.quantisers[c].peak = 1;
  }
  return target;
}

}  // namespace

Target Target::of(const Picture& picture, const SlotComponents& components) {
  const Format& format = *picture.format;
  if (format.is_float()) return float_target(picture);
  const Size grid = format.block_of(components[0]);
  Target target;
  target.size = picture.channel(components[0]).plane.size();
  target.is_packed_422 = format.is_packed_422();

  std::array<bool, kMaxPlanes> is_listed{};
  for (const int first : components) {
    if (first == kNoComponent || !format.has(first)) continue;
    const int p = format.components[first].plane;
    if (std::exchange(is_listed[p], true)) continue;
    TargetPlane plane{
        .plane = picture.planes[p],
        .index = p,
        .aligned_width = aligned_width(picture.planes[p]),
        .constant_bits = format.depth == 8 ? 0xFFFFFFFF : 0,  // an unused byte reads as opaque
        .subsampled_x = 1 << format.planes[p].x_shift > grid.width,
        .subsampled_y = 1 << format.planes[p].y_shift > grid.height};
    for (int slot = 0; slot < kSlots; ++slot) {
      const bool is_second_luma = target.is_packed_422 && slot == kSlots - 1;
      const int c = is_second_luma ? 0 : components[slot];
      if (c == kNoComponent || !format.has(c) || format.components[c].plane != p) continue;
      const uint32_t peak = picture.channel(c).peak();
      plane.multipliers[slot] = 1U << (format.first_bit(c) + (is_second_luma ? 16 : 0));
      plane.constant_bits &= ~(peak * plane.multipliers[slot]);
      target.quantisers[slot].peak = static_cast<float>(peak);
    }
    for (const uint32_t factor : plane.multipliers) plane.constant_bits -= factor * kRounderBits;
    target.planes[target.plane_count++] = plane;
    target.subsamples |= plane.subsampled_x;
  }
  const Size block = target.subsamples ? format.chroma_block() : Size{1, 1};
  target.horizontal_taps = taps_for(block.width, picture.siting.across);
  target.vertical_taps = taps_for(block.height, picture.siting.down);
  return target;
}

void Target::make_constant(int slot) {
  const auto code =
      static_cast<uint32_t>(std::lround(quantisers[slot].offset * quantisers[slot].peak));
  for (TargetPlane& plane : planes)
    plane.constant_bits += std::exchange(plane.multipliers[slot], 0) * (kRounderBits + code);
}

}  // namespace cudafx
