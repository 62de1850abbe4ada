// Blending on the CPU: two rows at a time in floats, which the compiler vectorises, or for a plain
// fade in fixed point.

#include <algorithm>

#include "compose/blend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compose/blend_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "picture/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cudafx::HWY_NAMESPACE {
namespace {

constexpr int kPitch = kLongestRow + kMostLanes;
using TwoRows = std::array<float, 2 * kPitch>;

// The work of one thread.
class Blender {
 public:
  explicit Blender(const Blend& job) : job_(job), sprites_(job.sprites.data(), job.count) {}

  void blend_rows(int y) {
    for (int x = job_.bounds.x & -2; x < job_.bounds.right(); x += kLongestRow) {
      const Rect tile{x, y, kLongestRow, 2};
      span_ = {};
      for (const SpriteChannels& sprite : sprites_)
        span_ = span_.joined(sprite.area.intersection(tile));
      if (span_.empty()) continue;
      span_ = span_.widened_to({2, 2});
      for (int slot = 0; slot < kSlots; ++slot) load(job_.frame, slot, 0, 0, frame_[slot]);
      if (const Channel& alpha = job_.frame[kAlpha]; alpha.plane.data != nullptr) {
        for (float& code : frame_[kAlpha]) code *= 1 / static_cast<float>(alpha.peak());
      }
      for (const SpriteChannels& sprite : sprites_) {
        if (sprite.area.meets(span_)) cover(sprite);
      }
      store();
    }
  }

 private:
  Size block_of(int slot) const { return slot == 1 || slot == 2 ? job_.block : Size{1, 1}; }

  // The span's samples of a picture whose corner is at `x`, `y`. Those before it keep old values.
  void load(const std::array<Channel, kSlots>& channels, int slot, int x, int y,
            TwoRows& to) const {
    const Channel& channel = channels[slot];
    if (channel.plane.data == nullptr) return to.fill(1);
    const auto [width, height] = block_of(slot);
    const int left = (span_.x - x) / width;
    const int skipped = max(-left, 0);
    for (int row = 0; row < 2 / height; ++row) {
      load_rows(channel, left + skipped,
                clamp((span_.y - y) / height + row, 0, channel.plane.height - 1),
                channel.plane.width - 1, {span_.width / width - skipped, 1},
                &to[row * kPitch + skipped], kPitch);
    }
  }

  HWY_FLATTEN void cover(const SpriteChannels sprite) {
    const int count = round_up(span_.width, kMostLanes);
    const Size size = job_.target.size;
    const bool sees_through = job_.sees_through;
    load(sprite.channels, kAlpha, sprite.x, sprite.y, own_);
    for (int row = 0; row < 2; ++row) {
      const int y = min(span_.y + row, size.height - 1);
      for (int x = 0, left = span_.x, i = row * kPitch; x < count; ++x, ++i) {
        const Share share = sprite.cover(sprite.area.contains(min(left + x, size.width - 1), y),
                                         own_[i], sees_through, frame_[kAlpha][i]);
        parts_[i] = share.part;
        wholes_[i] = share.whole;
      }
    }
    for (int slot = 0; slot < kAlpha && job_.frame[slot].plane.data != nullptr; ++slot) {
      if (slot == 1) {
        sum_blocks(parts_);
        sum_blocks(wholes_);
      }
      load(sprite.channels, slot, sprite.x, sprite.y, own_);
      const auto [width, height] = block_of(slot);
      for (int first = 0; first < 2 / height * kPitch; first += kPitch) {
        for (int i = first; i < first + count / width; ++i)
          frame_[slot][i] = sprite.mixed(slot, frame_[slot][i], own_[i], {parts_[i], wholes_[i]});
      }
    }
  }

  void sum_blocks(TwoRows& values) const {
    if (job_.block.width == 1) return;
    const TwoRows pixels = values;
    for (int first = 0; first < 2 * kPitch; first += kPitch) {
      for (int i = 0; i < kPitch / 2; ++i)
        values[first + i] = pixels[first + 2 * i] + pixels[first + 2 * i + 1];
    }
    for (int i = 0; job_.block.height == 2 && i < kPitch / 2; ++i) values[i] += values[kPitch + i];
  }

  void store() {
    const Target& target = job_.target;
    for (int i = 0; target.pairs_luma && i < 2 * kPitch; i += 2) {
      const int pair = i / kPitch * kPitch + i % kPitch / 2;
      frame_.back()[pair] = frame_.front()[i + 1];
      frame_.front()[pair] = frame_.front()[i];
    }
    for (const TargetPlane& to : std::span(target.planes).first(target.plane_count)) {
      const Rect texels = PlaneFormat{0, to.halves_x, to.halves_y}.texels(span_);
      store_rows(target, to,
                 {{frame_[0].data(), frame_[1].data(), frame_[2].data(), frame_[3].data()},
                  kPitch,
                  texels.intersection(Rect::of(to.plane.size()))});
    }
  }

  const Blend& job_;
  std::span<const SpriteChannels> sprites_;
  Rect span_;  // of the frame, that the rows hold
  alignas(kCacheLine) std::array<TwoRows, kSlots> frame_{};
  TwoRows own_{};
  TwoRows parts_{};
  TwoRows wholes_{};
};

// Whether it only fades whole chroma samples of the frame's own layout of bytes.
bool is_plain_fade(const Blend& job) {
  const SpriteChannels& sprite = job.sprites.front();
  const auto are_alike = [](const Channel& a, const Channel& b) {
    return a.depth == 8 && b.depth == 8 && a.first_bit == b.first_bit &&
           a.plane.texel_bytes == b.plane.texel_bytes;
  };
  return job.count == 1 && sprite.op != Operator::Source && !job.target.pairs_luma &&
         job.frame[kAlpha].plane.data == nullptr &&
         sprite.area.widened_to(job.block) == sprite.area &&
         sprite.area.intersection(
             Rect::of(sprite.channels[0].plane.size()).moved(sprite.x, sprite.y)) == sprite.area &&
         std::ranges::equal(job.frame, sprite.channels, are_alike);
}

// The compiler makes one rounding multiplication of this.
void fade_row(const uint8_t* __restrict from, uint8_t* __restrict to, int count, int16_t weight) {
  for (int i = 0; i < count; ++i) {
    const auto difference = static_cast<int16_t>(from[i] - to[i]);
    to[i] += static_cast<int16_t>(((difference * weight >> 14) + 1) >> 1);
  }
}

void fade(Cpu& cpu, const Blend& job) {
  const SpriteChannels& sprite = job.sprites.front();
  const auto weight = static_cast<int16_t>(min(sprite.gains[kAlpha] * 0x8000, 32767.0F));
  for (int c = 0; c < kAlpha; ++c) {
    const Plane& plane = job.frame[c].plane;
    if (plane.data == nullptr || (c > 0 && plane.data == job.frame[c - 1].plane.data)) continue;
    const PlaneFormat grid{0, c > 0 ? job.block.width / 2 : 0, c > 0 ? job.block.height / 2 : 0};
    const Plane to = plane.crop(grid.texels(sprite.area));
    const Plane from =
        sprite.channels[c].plane.crop(grid.texels(sprite.area.moved(-sprite.x, -sprite.y)));
    cpu.for_each_row(to.size(), [&](int y) HWY_ATTR {
      fade_row(from.row(y), to.row(y), to.row_bytes(), weight);
    });
  }
}

}  // namespace

void blend_batch(Cpu& cpu, const Blend& job) {
  if (is_plain_fade(job)) return fade(cpu, job);
  const Rect all = job.bounds.widened_to({2, 2});
  cpu.split_rows({2 * all.width, all.height / 2}, [&](int begin, int end) HWY_ATTR {
    Blender blender(job);
    for (int pair = begin; pair < end; ++pair) {
      cpu.throw_if_cancelled();
      blender.blend_rows(all.y + 2 * pair);
    }
  });
}

}  // namespace cudafx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx {

HWY_EXPORT(blend_batch);

void run_blend(Cpu& cpu, const Blend& job) {
  HWY_DYNAMIC_DISPATCH(blend_batch)(cpu, job);
}

}  // namespace cudafx
#endif
