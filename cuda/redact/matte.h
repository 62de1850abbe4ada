// A frame's own alpha as the measure of what is hidden.
#pragma once

#include "blur/quad.h"

namespace cudafx {

enum class Reveals : uint8_t { Opaque, Transparent };

// Mixes `in` back into `out`, which holds it with an effect on every pixel, and makes `out` opaque.
// Both are in a working format. The effect fades over `feather` pixels into what shows.
void reveal_by_alpha(Device& device, const Picture& in, const Picture& out, Reveals reveals,
                     int feather);

// How much of each pixel is hidden, from 0 to 255.
struct Matte {
  Plane bytes;  // the first byte of each texel counts
  int scale = 1;
  int offset = 0;

  constexpr int at(int x, int y) const { return offset + scale * *bytes.texel(x, y); }
};

// Feathers in one direction: each pixel is hidden as much as any neighbour is, less its distance.
struct SpreadMatte {
  Matte from;
  Plane to;
  int feather = 0;
  bool is_vertical = false;

  constexpr void operator()(int x, int y) const {
    const auto at = [&](int distance) {
      return is_vertical ? from.at(x, clamp(y + distance, 0, to.height - 1))
                         : from.at(clamp(x + distance, 0, to.width - 1), y);
    };
    int most = at(0) * (feather + 1);
    for (int left = feather; 255 * left > most; --left) {
      const int distance = feather + 1 - left;
      most = max(most, max(at(-distance), at(distance)) * left);
    }
    *to.texel(x, y) = static_cast<uint8_t>(ceil_div(most, feather + 1));
  }
};

// One plane. A chroma sample is hidden as much as the most hidden of its pixels.
template <class Texel, SampleKind kKind>
struct MixByMatte {
  Plane in;
  Plane out;
  Samples samples;
  Matte matte;
  bool is_subsampled = false;  // both ways
  int row_step = 1;            // between the rows of a block: 2 if it is interlaced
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
    texel = Texel::of(
        mixed<kKind>(clear.word(), texel.word(), static_cast<float>(hidden) / 255, samples) |
        opaque);
  }
};

// A GPU moves these in one access if it knows that they are aligned.
template <int kBytes, int kAlignment>
struct alignas(kAlignment) Bytes {
  std::array<uint8_t, kBytes> bytes;

  constexpr uint32_t word() const { return read_bytes(bytes.data(), kBytes); }
  static constexpr Bytes of(uint32_t word) {
    Bytes texel{};
    write_bytes(texel.bytes.data(), word, kBytes);
    return texel;
  }
};

using MixBytes = MixByMatte<Bytes<1, 1>, SampleKind::Bytes>;
using MixShorts = MixByMatte<Bytes<2, 2>, SampleKind::Shorts>;  // only ever in scratch
using MixPixels = MixByMatte<Bytes<4, 4>, SampleKind::Bytes>;
using MixUnalignedPixels = MixByMatte<Bytes<4, 1>, SampleKind::Bytes>;

}  // namespace cudafx
