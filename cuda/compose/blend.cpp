#include "compose/blend.h"

namespace cudafx {
namespace {

std::array<Channel, kSlots> channels_of(const Picture& picture) {
  std::array<Channel, kSlots> channels{};
  for (int c = 0; c < kSlots; ++c) {
    if (picture.format->has(c)) channels[c] = picture.channel(c);
  }
  return channels;
}

SpriteChannels channels_of(const Sprite& sprite, const Picture& frame) {
  const Format& format = *sprite.pixels.format;
  SpriteChannels result{
      channels_of(sprite.pixels), sprite.x, sprite.y, sprite.area, sprite.op, {}, {}};
  for (int c = 0; c < kAlpha; ++c) {
    const Levels from = levels_of(format, c, frame.colorimetry.full_range);
    const Levels to = levels_of(*frame.format, c, frame.colorimetry.full_range);
    result.gains[c] = static_cast<float>(to.span / from.span);
    result.offsets[c] = static_cast<float>(to.zero - from.zero * to.span / from.span);
  }
  // At an odd edge of the frame, its last pixels stand for all of a chroma sample.
  Plane& alpha = result.channels[kAlpha].plane;
  alpha.width = min(alpha.width, frame.size.width - sprite.x);
  alpha.height = min(alpha.height, frame.size.height - sprite.y);
  result.gains[kAlpha] = sprite.opacity / (format.has_alpha ? result.channels[kAlpha].peak() : 1);
  return result;
}

}  // namespace

void blend(Device& device, std::span<const Sprite> sprites, const Picture& frame,
           bool sees_through) {
  if (sprites.empty()) return;
  const TraceScope trace(device, "blend");
  Blend job;
  job.frame = channels_of(frame);
  job.target = Target::of(frame, {0, 1, 2, kAlpha});
  for (Target::Coding& coding : job.target.codings) coding.scale = 1 / max(coding.peak, 1.0F);
  if (frame.format->has_alpha) job.target.codings[kAlpha].scale = 1;
  job.block = frame.format->chroma_block();
  job.sees_through = sees_through && frame.format->has_alpha;
  for (; !sprites.empty(); sprites = sprites.subspan(job.count)) {
    job.count = min(static_cast<int>(sprites.size()), Blend::kMostSprites);
    job.bounds = sprites.front().area;
    for (int i = 0; i < job.count; ++i) {
      job.sprites[i] = channels_of(sprites[i], frame);
      job.bounds = job.bounds.joined(sprites[i].area);
    }
    on_backend(device, [&](auto& backend) { run_blend(backend, job); });
  }
}

}  // namespace cudafx
