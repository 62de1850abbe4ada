// Redaction by a matte: the frame's own alpha says how much of each pixel is hidden.
#pragma once

#include "blur/samples.h"
#include "core/backends.h"
#include "picture/picture.h"

namespace cudafx::detail::redact {

// Which pixels of the input show in the output.
enum class Reveals : uint8_t { Opaque, Transparent };

// `out` holds `in` with an effect on every pixel. This blends `in` back, and makes `out` opaque.
// Both are in a working format. The effect fades over `feather` pixels into what shows.
void reveal_by_alpha(Device& device, const Picture& in, const Picture& out, Reveals reveals,
                     int feather);

// How much of each pixel is hidden, from 0 to 255.
struct Matte {
  Plane bytes;  // only the first byte of each texel is read
  int scale = 1;
  int offset = 0;

  constexpr int at(int x, int y) const { return offset + scale * *bytes.texel(x, y); }
};

// Feathers a matte along one axis. Each pixel becomes the maximum over its neighbours of their
// value times a weight, which falls linearly with the distance.
struct FeatherMatte {
  Matte from;
  Plane to;
  int feather = 0;
  bool is_vertical = false;

  constexpr void operator()(int x, int y) const {
    const auto at = [&](int distance) {
      return is_vertical ? from.at(x, clamp(y + distance, 0, to.height - 1))
                         : from.at(clamp(x + distance, 0, to.width - 1), y);
    };
    // The search ends once even a fully hidden neighbour couldn't raise the maximum.
    int most = at(0) * (feather + 1);
    for (int weight = feather; 255 * weight > most; --weight) {
      const int distance = feather + 1 - weight;
      most = max(most, max(at(-distance), at(distance)) * weight);
    }
    *to.texel(x, y) = static_cast<uint8_t>(ceil_div(most, feather + 1));
  }
};

// Blends one plane. A chroma sample is hidden as much as the most hidden of its pixels.
template <class Texel, blur::SampleKind kKind>
struct BlendByMatte {
  Plane in;
  Plane out;
  blur::SampleCoding coding;
  Matte matte;
  bool is_subsampled = false;  // by two, in both directions
  int row_step = 1;            // between a chroma sample's two rows of pixels: 2 if interlaced
  uint32_t opaque = 0;         // alpha's bits, if it is in this plane

  CUDAFX_PORTABLE void operator()(int x, int y) const {
    int hidden = 0;
    if (!is_subsampled) {
      hidden = matte.at(x, y);
    } else {
      const int top = 2 * y - (y & (row_step - 1));
      for (int i = 0; i < 4; ++i) {
        hidden = max(hidden, matte.at(min(2 * x + i % 2, matte.bytes.width - 1),
                                      min(top + i / 2 * row_step, matte.bytes.height - 1)));
      }
    }
    Texel& texel = *reinterpret_cast<Texel*>(out.texel(x, y));
    const Texel clear = *reinterpret_cast<const Texel*>(in.texel(x, y));
    texel = Texel::of(blur::lerp_texels<kKind>(clear.word(), texel.word(),
                                               static_cast<float>(hidden) / 255, coding) |
                      opaque);
  }
};

// The alignment lets a GPU load or store a whole texel with one instruction.
template <int kBytes, int kAlignment>
struct alignas(kAlignment) StoredTexel {
  std::array<uint8_t, kBytes> bytes;

  constexpr uint32_t word() const { return read_bytes(bytes.data(), kBytes); }
  static constexpr StoredTexel of(uint32_t word) {
    StoredTexel texel{};
    write_bytes(texel.bytes.data(), word, kBytes);
    return texel;
  }
};

using BlendU8 = BlendByMatte<StoredTexel<1, 1>, blur::SampleKind::U8>;
using BlendU16 = BlendByMatte<StoredTexel<2, 2>, blur::SampleKind::U16>;  // in scratch, so aligned
using BlendPixels = BlendByMatte<StoredTexel<4, 4>, blur::SampleKind::U8>;
using BlendUnalignedPixels = BlendByMatte<StoredTexel<4, 1>, blur::SampleKind::U8>;

}  // namespace cudafx::detail::redact
