// Samples of any format, as fragments of halves.
//
// An integer below 1024 is, bit for bit, a subnormal half of 2^-24 times its value. Tensor cores
// take those at full speed, so most samples need no conversion at all.
//
// A loader fetches the four texels of a lane's row, and then gives each channel as two pairs.
#pragma once

#include "core/fragment.cuh"
#include "core/words.cuh"
#include "picture/picture.h"

namespace cudafx {

inline constexpr int kSubnormalBits = 10;
inline constexpr float kSubnormalUnit = 0x1p-24F;

// Loaders take only such planes, and so need not look at each address.
inline bool suits_loaders(const Plane& plane) {
  return (reinterpret_cast<uintptr_t>(plane.data) | plane.stride) % 16 == 0 &&
         plane.stride == static_cast<int>(plane.stride);
}

// Columns beyond the row give any texels at all, since nothing weighs them.
template <int kTexelBytes>
__device__ __forceinline__ Words<kTexelBytes> fetch_texels(const Plane& plane, int x, int y) {
  const uint8_t* row = plane.data + int64_t{y} * static_cast<int>(plane.stride);
  if constexpr (kTexelBytes == 3) return load_words<3>(row + 3 * x, 3 * (plane.width - x));
  return reinterpret_cast<const Words<kTexelBytes>*>(row)[lesser<unsigned>(x, plane.width - 1) / 4];
}

// A loader may look at what it has fetched, and give up. Most don't.
struct NeverFails {
  __device__ __forceinline__ void inspect(const auto& /*upper*/, const auto& /*lower*/,
                                          int /*x*/) const {}
  __device__ __forceinline__ bool has_failed() const { return false; }
};

template <class Loader>
__device__ __forceinline__ HalfFragment fragment_of(const Loader& loader,
                                                    const typename Loader::Fetched& upper,
                                                    const typename Loader::Fetched& lower,
                                                    int channel) {
  const uint2 above = loader.pairs(upper, channel);
  const uint2 below = loader.pairs(lower, channel);
  return {above.x, below.x, above.y, below.y};
}

// Up to ten bits a channel, from anywhere in the texels of one plane.
template <int kTexelBytes, int kChannelCount>
struct BitsLoader : NeverFails {
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kWeighs = false;
  using Fetched = Words<kTexelBytes>;

  const Plane& plane;
  int first_bits[2];
  uint32_t mask;          // in both halves
  uint32_t inverted = 0;  // all ones, to have the peak less each sample

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    return fetch_texels<kTexelBytes>(plane, x, y);
  }

  __device__ __forceinline__ uint2 pairs(const Fetched& words, int channel) const {
    const int bit = first_bits[channel];
    const auto pair = [&](int i) {
      if constexpr (kTexelBytes == 1) {
        return __byte_perm(words[0] ^ inverted, 0, i == 0 ? 0x4140 : 0x4342);
      } else if constexpr (kTexelBytes == 2) {
        return (words[i] >> bit ^ inverted) & mask;
      } else if constexpr (kTexelBytes == 3) {
        return __byte_perm(words[i], words[i + 1],
                           (i == 0 ? 0x0300 : 0x0502) + 0x0101 * (bit / 8)) &
               mask;
      } else {
        return (pack_shorts(words[2 * i] >> bit, words[2 * i + 1] >> bit) ^ inverted) & mask;
      }
    };
    return {pair(0), pair(1)};
  }
};

// With weighting, samples are ordinary halves. An opaque pixel weighs exactly kFullWeight, and
// colour is (code - 128) * kColourUnit * weight.
inline constexpr float kFullWeight = 0x1p13F;
inline constexpr float kColourUnit = 0x1p-9F;

template <int kOpaque>
__device__ __forceinline__ uint32_t weights_of(uint32_t alphas) {
  const __half2 quarters =
      __hmul2(pair_of(alphas), __float2half2_rn(0.25F / kSubnormalUnit / kOpaque));
  return bits_of(__hfma2(quarters, __float2half2_rn(4 * kFullWeight),
                         __float2half2_rn(kWeightOfTransparent * kFullWeight / 256)));
}

__device__ __forceinline__ uint32_t weighed(uint32_t colours, uint32_t weights) {
  const __half2 centred = __hfma2(pair_of(colours), __float2half2_rn(kColourUnit / kSubnormalUnit),
                                  __float2half2_rn(-128 * kColourUnit));
  return bits_of(__hmul2(centred, pair_of(weights)));
}

// All channels of four-byte pixels at once, with alpha last.
template <int kChannelCount, bool kWeighsByAlpha>
struct PixelLoader : NeverFails {
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kWeighs = kWeighsByAlpha;
  using Fetched = Words<4>;

  const Plane& plane;
  uint32_t selectors[2];  // of channels 0 and 1, and of 2 and 3, from two pixels

  // Picks the bytes at these two places from each of two pixels.
  static constexpr uint32_t selector(uint32_t first, uint32_t second) {
    return 0x4400 + 0x0101 * (first | second << 4);
  }

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    return fetch_texels<4>(plane, x, y);
  }

  __device__ __forceinline__ uint2 pairs(const Fetched& pixels, int channel) const {
    const auto pair = [&](int i) {
      const auto plain = [&](int c) {
        const uint32_t two_channels =
            __byte_perm(pixels[2 * i], pixels[2 * i + 1], selectors[c / 2]);
        return __byte_perm(two_channels, 0, c % 2 == 0 ? 0x4240 : 0x4341);
      };
      if constexpr (!kWeighs) return plain(channel);
      const uint32_t weights = weights_of<255>(plain(kAlpha));
      return channel == kAlpha ? weights : weighed(plain(channel), weights);
    };
    return {pair(0), pair(1)};
  }
};

// The colours of four-byte pixels, in the hope that all are opaque.
struct OpaquePixelLoader : PixelLoader<3, false> {
  mutable uint32_t common_bits = ~0U;

  __device__ __forceinline__ void inspect(const Fetched& upper, const Fetched& lower, int x) const {
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) common_bits &= upper[i] & lower[i];
    // A row's padding must not decide the way, since the two round differently.
    if (plane.width % 4 != 0 && x + 4 > plane.width) common_bits = 0;
  }

  __device__ __forceinline__ bool has_failed() const {
    return __any_sync(kWholeWarp, byte_of(__byte_perm(common_bits, 0, selectors[1]), 1) != 0xFF);
  }
};

// Any channel of bytes, weighted by alpha from anywhere. Its second channel is the weights.
struct WeightedPlaneLoader : NeverFails {
  static constexpr int kChannels = 2;
  static constexpr bool kWeighs = true;
  using Fetched = Words<4>;  // two pairs of samples, and two of fourfold alpha

  const Channel& colour;
  const Channel& alpha;
  Size block;
  const Plane& plane = colour.plane;

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    Fetched words{};
#pragma unroll 1
    for (int i = 3; i >= 0; --i) {
      const int column = lesser(x + i, plane.width - 1);
      const auto shift_in = [](uint32_t& low, uint32_t& high, uint32_t value) {
        high = __funnelshift_l(low, high, 16);
        low = low << 16 | value;
      };
      shift_in(words[0], words[1], colour.at(column, y));
      shift_in(words[2], words[3], alpha.fourfold_mean(column, y, block));
    }
    return words;
  }

  __device__ __forceinline__ uint2 pairs(const Fetched& words, int channel) const {
    const uint2 weights{weights_of<4 * 255>(words[2]), weights_of<4 * 255>(words[3])};
    if (channel == 1) return weights;
    return {weighed(words[0], weights.x), weighed(words[1], weights.y)};
  }
};

}  // namespace cudafx
