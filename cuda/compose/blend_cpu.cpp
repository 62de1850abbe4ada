// Blending on the CPU. The general loop works on two rows at a time in floats, and the compiler
// vectorises it for each of Highway's instruction sets. A plain fade works in 16-bit fixed point.

#include <algorithm>

#include "compose/blend_params.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compose/blend_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "picture/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cudafx::detail::blending::HWY_NAMESPACE {
namespace {

using namespace cudafx::HWY_NAMESPACE;

constexpr int kPitch = kMaxRowLength + kMaxLanes;
using TwoRows = std::array<float, 2 * kPitch>;

// One thread's working rows, and the general loop.
class Blender {
 public:
  explicit Blender(const BlendParams& params)
      : params_(params), sprites_(params.sprites.data(), params.count) {}

  void blend_rows(int y) {
    for (int x = params_.bounds.x & -2; x < params_.bounds.right(); x += kMaxRowLength) {
      const Rect tile{x, y, kMaxRowLength, 2};
      span_ = {};
      for (const SpriteParams& sprite : sprites_)
        span_ = span_.joined(sprite.area.intersection(tile));
      if (span_.empty()) continue;
      span_ = span_.widened_to({2, 2});
      for (int slot = 0; slot < kSlots; ++slot) load(params_.frame, slot, 0, 0, frame_[slot]);
      if (const Channel& alpha = params_.frame[kAlpha]; alpha.plane.data != nullptr) {
        for (float& code : frame_[kAlpha]) code *= 1 / static_cast<float>(alpha.peak());
      }
      for (const SpriteParams& sprite : sprites_) {
        if (sprite.area.meets(span_)) blend_sprite(sprite);
      }
      store();
    }
  }

 private:
  Size subsampling_of(int slot) const {
    return slot == 1 || slot == 2 ? params_.chroma_block : Size{1, 1};
  }

  // Loads the span's samples from a picture whose corner is at `x`, `y`. Samples left of the
  // picture keep their old values, which get a weight of zero.
  void load(const std::array<Channel, kSlots>& channels, int slot, int x, int y,
            TwoRows& to) const {
    const Channel& channel = channels[slot];
    if (channel.plane.data == nullptr) return to.fill(1);
    const auto [width, height] = subsampling_of(slot);
    const int left = (span_.x - x) / width;
    const int skipped = max(-left, 0);
    for (int row = 0; row < 2 / height; ++row) {
      load_rows(channel, left + skipped,
                clamp((span_.y - y) / height + row, 0, channel.plane.height - 1),
                channel.plane.width - 1, {span_.width / width - skipped, 1},
                &to[row * kPitch + skipped], kPitch);
    }
  }

  HWY_FLATTEN void blend_sprite(const SpriteParams sprite) {
    const int count = round_up(span_.width, kMaxLanes);
    const Size size = params_.target.size;
    const bool uses_frame_alpha = params_.uses_frame_alpha;
    load(sprite.channels, kAlpha, sprite.x, sprite.y, source_);
    for (int row = 0; row < 2; ++row) {
      const int y = min(span_.y + row, size.height - 1);
      for (int x = 0, left = span_.x, i = row * kPitch; x < count; ++x, ++i) {
        const BlendWeight weight =
            sprite.blend_alpha(sprite.area.contains(min(left + x, size.width - 1), y), source_[i],
                               uses_frame_alpha, frame_[kAlpha][i]);
        numerators_[i] = weight.numerator;
        denominators_[i] = weight.denominator;
      }
    }
    for (int slot = 0; slot < kAlpha && params_.frame[slot].plane.data != nullptr; ++slot) {
      if (slot == 1) {
        sum_blocks(numerators_);
        sum_blocks(denominators_);
      }
      load(sprite.channels, slot, sprite.x, sprite.y, source_);
      const auto [width, height] = subsampling_of(slot);
      for (int first = 0; first < 2 / height * kPitch; first += kPitch) {
        for (int i = first; i < first + count / width; ++i)
          frame_[slot][i] = sprite.blend_colour(slot, frame_[slot][i], source_[i],
                                                {numerators_[i], denominators_[i]});
      }
    }
  }

  // Sums the values of the pixels that share each chroma sample.
  void sum_blocks(TwoRows& values) const {
    if (params_.chroma_block.width == 1) return;
    const TwoRows pixels = values;
    for (int first = 0; first < 2 * kPitch; first += kPitch) {
      for (int i = 0; i < kPitch / 2; ++i)
        values[first + i] = pixels[first + 2 * i] + pixels[first + 2 * i + 1];
    }
    for (int i = 0; params_.chroma_block.height == 2 && i < kPitch / 2; ++i)
      values[i] += values[kPitch + i];
  }

  void store() {
    const Target& target = params_.target;
    for (int i = 0; target.is_packed_422 && i < 2 * kPitch; i += 2) {
      const int pair = i / kPitch * kPitch + i % kPitch / 2;
      frame_.back()[pair] = frame_.front()[i + 1];
      frame_.front()[pair] = frame_.front()[i];
    }
    for (const TargetPlane& to : std::span(target.planes).first(target.plane_count)) {
      const Rect texels = PlaneFormat{0, to.subsampled_x, to.subsampled_y}.texels(span_);
      store_rows(target, to,
                 {{frame_[0].data(), frame_[1].data(), frame_[2].data(), frame_[3].data()},
                  kPitch,
                  texels.intersection(Rect::of(to.plane.size()))});
    }
  }

  const BlendParams& params_;
  std::span<const SpriteParams> sprites_;
  Rect span_;  // the part of the frame that the rows hold
  alignas(kCacheLine) std::array<TwoRows, kSlots> frame_{};
  TwoRows source_{};
  TwoRows numerators_{};
  TwoRows denominators_{};
};

// Whether the batch is one sprite of constant alpha that has the frame's own 8-bit layout and
// covers whole chroma samples. Every byte is then blended in the same way.
bool is_plain_fade(const BlendParams& params) {
  const SpriteParams& sprite = params.sprites.front();
  const auto are_alike = [](const Channel& a, const Channel& b) {
    return a.depth == 8 && b.depth == 8 && a.first_bit == b.first_bit &&
           a.plane.texel_bytes == b.plane.texel_bytes;
  };
  return params.count == 1 && sprite.op != Operator::Source && !params.target.is_packed_422 &&
         params.frame[kAlpha].plane.data == nullptr &&
         sprite.area.widened_to(params.chroma_block) == sprite.area &&
         sprite.area.intersection(
             Rect::of(sprite.channels[0].plane.size()).moved(sprite.x, sprite.y)) == sprite.area &&
         std::ranges::equal(params.frame, sprite.channels, are_alike);
}

// Moves each byte of `to` towards that of `from` by `weight`, in Q15. Memory limits this loop, so
// it prefetches the rows `ahead`.
void fade_row(const uint8_t* from, uint8_t* to, int count, int16_t weight,
              std::array<const uint8_t*, 2> ahead) {
  const hn::ScalableTag<int16_t> shorts;
  const hn::Rebind<uint8_t, decltype(shorts)> bytes;
  const int lanes = static_cast<int>(hn::Lanes(shorts));
  int i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (const uint8_t* row : ahead) prefetch<Cache::Second>(row + i, 1);
    const auto over = hn::PromoteTo(shorts, hn::LoadU(bytes, from + i));
    const auto under = hn::PromoteTo(shorts, hn::LoadU(bytes, to + i));
    const auto change = hn::MulFixedPoint15(hn::Sub(over, under), hn::Set(shorts, weight));
    hn::StoreU(hn::DemoteTo(bytes, hn::Add(under, change)), bytes, to + i);
  }
  for (; i < count; ++i) to[i] += ((from[i] - to[i]) * weight + 0x4000) >> 15;
}

void fade(Cpu& cpu, const BlendParams& params) {
  const SpriteParams& sprite = params.sprites.front();
  const auto weight = static_cast<int16_t>(min(sprite.gains[kAlpha] * 0x8000, 32767.0F));
  for (int c = 0; c < kAlpha; ++c) {
    const Plane& plane = params.frame[c].plane;
    if (plane.data == nullptr || (c > 0 && plane.data == params.frame[c - 1].plane.data)) continue;
    const PlaneFormat grid{0, c > 0 ? params.chroma_block.width / 2 : 0,
                           c > 0 ? params.chroma_block.height / 2 : 0};
    const Plane to = plane.crop(grid.texels(sprite.area));
    const Plane from =
        sprite.channels[c].plane.crop(grid.texels(sprite.area.moved(-sprite.x, -sprite.y)));
    cpu.for_each_row(to.size(), [&](int y) HWY_ATTR {
      const int ahead = min(y + 2, to.height - 1);
      fade_row(from.row(y), to.row(y), to.row_bytes(), weight, {from.row(ahead), to.row(ahead)});
    });
  }
}

}  // namespace

void blend_vectors(Cpu& cpu, const BlendParams& params) {
  if (is_plain_fade(params)) return fade(cpu, params);
  const Rect all = params.bounds.widened_to({2, 2});
  cpu.split_rows({2 * all.width, all.height / 2}, [&](int begin, int end) HWY_ATTR {
    Blender blender(params);
    for (int pair = begin; pair < end; ++pair) {
      cpu.throw_if_cancelled();
      blender.blend_rows(all.y + 2 * pair);
    }
  });
}

}  // namespace cudafx::detail::blending::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudafx::detail::blending {

HWY_EXPORT(blend_vectors);

void blend_batch(Cpu& cpu, const BlendParams& params) {
  HWY_DYNAMIC_DISPATCH(blend_vectors)(cpu, params);
}

}  // namespace cudafx::detail::blending
#endif
