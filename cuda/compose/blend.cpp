#include "compose/blend.h"

#include "compose/blend_params.h"

namespace cudafx {
namespace {

using namespace detail::blending;

std::array<Channel, kSlots> channels_of(const Picture& picture) {
  std::array<Channel, kSlots> channels{};
  for (int c = 0; c < kSlots; ++c) {
    if (picture.format->has(c)) channels[c] = picture.channel(c);
  }
  return channels;
}

SpriteParams channels_of(const Sprite& sprite, const Picture& frame) {
  const Format& format = *sprite.pixels.format;
  SpriteParams result{
      channels_of(sprite.pixels), sprite.x, sprite.y, sprite.area, sprite.op, {}, {}};
  for (int c = 0; c < kAlpha; ++c) {
    const Levels from = levels_of(format, c, frame.colorimetry.full_range);
    const Levels to = levels_of(*frame.format, c, frame.colorimetry.full_range);
    result.gains[c] = static_cast<float>(to.span / from.span);
    result.offsets[c] = static_cast<float>(to.zero - from.zero * to.span / from.span);
  }
  // At an odd edge of the frame, the last pixels stand for the whole of their chroma sample.
  Plane& alpha = result.channels[kAlpha].plane;
  alpha.width = min(alpha.width, frame.size.width - sprite.x);
  alpha.height = min(alpha.height, frame.size.height - sprite.y);
  result.gains[kAlpha] = sprite.opacity / (format.has_alpha ? result.channels[kAlpha].peak() : 1);
  return result;
}

}  // namespace

void blend(Device& device, std::span<const Sprite> sprites, const Picture& frame,
           bool uses_frame_alpha) {
  if (sprites.empty()) return;
  const TraceScope trace(device, "blend");
  BlendParams params;
  params.frame = channels_of(frame);
  params.target = Target::of(frame, {0, 1, 2, kAlpha});
  for (Target::Quantiser& quantiser : params.target.quantisers)
    quantiser.scale = 1 / max(quantiser.peak, 1.0F);
  if (frame.format->has_alpha) params.target.quantisers[kAlpha].scale = 1;
  params.chroma_block = frame.format->chroma_block();
  params.uses_frame_alpha = uses_frame_alpha && frame.format->has_alpha;
  for (; !sprites.empty(); sprites = sprites.subspan(params.count)) {
    params.count = min(static_cast<int>(sprites.size()), BlendParams::kMaxSprites);
    params.bounds = sprites.front().area;
    for (int i = 0; i < params.count; ++i) {
      params.sprites[i] = channels_of(sprites[i], frame);
      params.bounds = params.bounds.joined(sprites[i].area);
    }
    on_backend(device, [&](auto& backend) { blend_batch(backend, params); });
  }
}

}  // namespace cudafx
