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
CUDAFX_PORTABLE bool suits_loaders(const Plane& plane) {
  return plane.is_aligned(16);
}

// The piece at `index` of a row, or its last if there is no such piece: nothing weighs those.
template <class Piece>
__device__ __forceinline__ Piece fetch_piece(const Plane& plane, int row_bytes, unsigned index,
                                             unsigned y) {
  constexpr unsigned kBytes = sizeof(Piece);
  const unsigned offset =
      y * static_cast<unsigned>(plane.stride) + min(index, (row_bytes - 1) / kBytes) * kBytes;
  return load_with_l2_prefetch(reinterpret_cast<const Piece*>(plane.data + offset));
}

// What most loaders leave as it is.
template <int kBytes>
struct PlaneLoader {
  static constexpr int kTexelBytes = kBytes;
  static constexpr bool kWeighs = false;
  static constexpr bool kMayBeDeep = false;
  using Fetched = Words<kBytes>;

  const Plane& plane;

  __device__ __forceinline__ Fetched fetch(unsigned x, int y) const {
    if constexpr (kBytes == 3) {
      const auto word = [&](int i) {
        return fetch_piece<Words<1>>(plane, 3 * plane.width, x / 4 * 3 + i, y)[0];
      };
      return {word(0), word(1), word(2)};
    } else {
      return fetch_piece<Fetched>(plane, kBytes * plane.width, x / 4, y);
    }
  }

  // A loader may look at what it has fetched, and give up.
  __device__ __forceinline__ void inspect(const auto& /*upper*/, const auto& /*lower*/,
                                          int /*x*/) const {}
  __device__ __forceinline__ bool has_failed() const { return false; }
};

template <class Loader, class Fetched>
__device__ __forceinline__ HalfFragment fragment_of(const Loader& loader, const Fetched& upper,
                                                    const Fetched& lower, int channel) {
  const uint2 above = loader.pairs(upper, channel);
  const uint2 below = loader.pairs(lower, channel);
  return {above.x, below.x, above.y, below.y};
}

// Calls `work(loader)`, and again with the high bits if it has any.
template <class Loader, class Work>
__device__ __forceinline__ void for_each_depth(const Loader& loader, const Work& work) {
  work(loader);
  if constexpr (Loader::kMayBeDeep) {
    if (loader.is_deep()) work(typename Loader::High{loader});
  }
}

// The lowest ten bits of each channel, from anywhere in the texels of one plane.
template <int kTexelBytes, int kChannelCount, bool kWholeBytes = kTexelBytes == 1,
          bool kDeep = !kWholeBytes>
struct BitsLoader : PlaneLoader<kTexelBytes> {
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kMayBeDeep = kDeep;

  int first_bits[2];
  uint32_t peak;
  uint32_t inverted = 0;  // all ones, to have the peak less each sample

  __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& words, int channel) const {
    return bits(words, channel, 0, peak % (1 << kSubnormalBits));
  }

  __device__ __forceinline__ bool is_deep() const { return peak >> kSubnormalBits != 0; }

  // The bits above those, at their true worth.
  struct High {
    const BitsLoader& all;

    __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& words, int channel) const {
      const uint2 high = all.bits(words, channel, kSubnormalBits, all.peak >> kSubnormalBits);
      const __half2 worth = __float2half2_rn(1 << kSubnormalBits);
      return {bits_of(__hmul2(pair_of(high.x), worth)), bits_of(__hmul2(pair_of(high.y), worth))};
    }
  };

  __device__ __forceinline__ uint2 bits(const Words<kTexelBytes>& words, int channel, int lowest,
                                        uint32_t mask) const {
    const unsigned bit = first_bits[channel];
    const auto pair = [&](int i) {
      if constexpr (kTexelBytes == 1) {
        return __byte_perm(words[0] ^ inverted, 0, i == 0 ? 0x4140 : 0x4342);
      } else if constexpr (kTexelBytes == 2 && kWholeBytes) {
        return __byte_perm(words[i], 0, bit == 0 ? 0x4240 : 0x4341);
      } else if constexpr (kTexelBytes == 2) {
        return words[i] >> (bit + lowest) & mask * 0x10001;
      } else {
        const unsigned byte = min(bit / 8, 2U);
        const uint32_t shorts = __byte_perm(words[2 * i], words[2 * i + 1], 0x5410 + 0x1111 * byte);
        return (shorts >> (bit - 8 * byte + lowest) ^ inverted) & mask * 0x10001;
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
                         __float2half2_rn(kAlphaEpsilon * kFullWeight / 256)));
}

__device__ __forceinline__ uint32_t weighed(uint32_t colours, uint32_t weights) {
  const __half2 centred = __hfma2(pair_of(colours), __float2half2_rn(kColourUnit / kSubnormalUnit),
                                  __float2half2_rn(-128 * kColourUnit));
  return bits_of(__hmul2(centred, pair_of(weights)));
}

// All channels of pixels of three or four bytes at once, with alpha last.
template <int kTexelBytes, int kChannelCount, bool kWeighsByAlpha>
struct PixelLoader : PlaneLoader<kTexelBytes> {
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kWeighs = kWeighsByAlpha;

  uint32_t selectors[2];  // of channels 0 and 1, and of 2 and 3, from two pixels

  // Picks the bytes at these two places from each of two pixels.
  static constexpr uint32_t selector(uint32_t first, uint32_t second) {
    return 0x1100 * kTexelBytes + 0x0101 * (first | second << 4);
  }

  __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& pixels, int channel) const {
    const auto pair = [&](int i) {
      const int word = 2 * i * kTexelBytes / 4;
      const int byte = 2 * i * kTexelBytes % 4;
      const auto plain = [&](int c) {
        const uint32_t two_channels =
            __byte_perm(pixels[word], pixels[word + 1], selectors[c / 2] + 0x1111 * byte);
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
struct OpaquePixelLoader : PixelLoader<4, 3, false> {
  mutable uint32_t common_bits = ~0U;

  __device__ __forceinline__ void inspect(const Fetched& upper, const Fetched& lower, int x) const {
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) common_bits &= upper[i] & lower[i];
    // A row's padding must not decide the way, since the two round differently.
    if (plane.width % 4 != 0 && x + 4 > plane.width) common_bits = 0;
  }

  __device__ __forceinline__ bool has_failed() const {
    return __any_sync(kFullMask, byte_of(__byte_perm(common_bits, 0, selectors[1]), 1) != 0xFF);
  }
};

// A channel of bytes, weighted by alpha from the same place in texels like its own, or if it is
// `kSubsampled` by the mean of the 2x2 bytes of alpha under it. Its second channel is the weights.
template <int kTexelBytes, bool kSubsampled>
struct WeightedLoader : BitsLoader<kTexelBytes, 1> {
  using Colour = BitsLoader<kTexelBytes, 1>;
  using Fetched = Words<4>;  // two pairs of samples, and two of alpha
  static constexpr int kChannels = 2;
  static constexpr bool kWeighs = true;
  static constexpr bool kMayBeDeep = false;
  static constexpr int kBlock = kSubsampled ? 2 : 1;

  const Channel& alpha;

  __device__ __forceinline__ Fetched fetch(unsigned x, int y) const {
    const uint2 samples = Colour::pairs(Colour::fetch(x, y), 0);
    if constexpr (kSubsampled) {
      Fetched words{samples.x, samples.y, 0, 0};
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int row = min(2 * y + i / 2, alpha.plane.height - 1);
        const int left = alpha.plane.width - 2 * static_cast<int>(x) - 4 * (i % 2);
        // At an odd width, the last block's first column stands for its second too.
        const uint32_t bytes =
            fetch_piece<Words<2>>(alpha.plane, alpha.plane.width, x / 4, row)[i % 2];
        words[2 + i % 2] += __byte_perm(bytes, 0, 0x4240) + __byte_perm(bytes, 0,
                                                                        left > 3   ? 0x4341
                                                                        : left > 1 ? 0x4241
                                                                                   : 0x4240);
      }
      return words;
    } else {
      const Colour like{{alpha.plane}, {alpha.first_bit}, 255};
      const uint2 alphas = like.pairs(like.fetch(x, y), 0);
      return {samples.x, samples.y, alphas.x, alphas.y};
    }
  }

  __device__ __forceinline__ uint2 pairs(const Fetched& words, int channel) const {
    constexpr int kOpaque = kBlock * kBlock * 255;
    const uint2 weights{weights_of<kOpaque>(words[2]), weights_of<kOpaque>(words[3])};
    if (channel == 1) return weights;
    return {weighed(words[0], weights.x), weighed(words[1], weights.y)};
  }
};

}  // namespace cudafx
