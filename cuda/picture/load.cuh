// Loaders read the samples of any format into fp16 fragments, as operands for the tensor cores.
//
// The bits of an integer below 1024 are also those of the fp16 subnormal that is 2^-24 times its
// value. Tensor cores multiply subnormals at full speed, so most samples need no conversion.
//
// Loading and unpacking are separate steps, so that a main loop can prefetch.
#pragma once

#include <concepts>

#include "core/fragment.cuh"
#include "core/words.cuh"
#include "picture/picture.h"

namespace cudafx {

inline constexpr int kSubnormalBits = 10;
inline constexpr float kSubnormalUnit = 0x1p-24F;

// Loaders take only aligned planes, so that they need not test each address.
CUDAFX_PORTABLE bool suits_loaders(const Plane& plane) {
  return plane.is_aligned(16);
}

// Loads the vector at `index` of a row. An index beyond the row is clamped to its last vector,
// which is harmless since filters give such texels a weight of zero.
template <class Vector>
__device__ __forceinline__ Vector load_vector(const Plane& plane, int row_bytes, unsigned index,
                                              unsigned y) {
  constexpr unsigned kBytes = sizeof(Vector);
  const unsigned offset =
      y * static_cast<unsigned>(plane.stride) + min(index, (row_bytes - 1) / kBytes) * kBytes;
  return load_with_l2_prefetch(reinterpret_cast<const Vector*>(plane.data + offset));
}

// Loads the four texels from column x on, which is a multiple of four.
template <int kBytes>
__device__ __forceinline__ Words<kBytes> load_texels(const Plane& plane, unsigned x, int y) {
  if constexpr (kBytes == 3) {
    const auto word = [&](int i) {
      return load_vector<Words<1>>(plane, 3 * plane.width, x / 4 * 3 + i, y)[0];
    };
    return {word(0), word(1), word(2)};
  } else {
    return load_vector<Words<kBytes>>(plane, kBytes * plane.width, x / 4, y);
  }
}

template <class T>
concept Loader = requires(const T& loader, typename T::Fetched texels, int i) {
  // Does load_texels(x, y) on each of its T::kPlanes planes.
  { loader.fetch(i, i) } -> std::same_as<typename T::Fetched>;
  // Unpacks one of the T::kChannels channels of those texels, as two pairs of fp16.
  { loader.pairs(texels, i) } -> std::same_as<uint2>;
  // Whether colour comes premultiplied by alpha, and not as subnormals.
  { T::kPremultiplies } -> std::convertible_to<bool>;
  // A speculative loader inspects the texels of each lane, and fails if they break its assumption.
  loader.inspect(texels, texels, i);
  { loader.has_failed() } -> std::same_as<bool>;
};

// The default members of a Loader. Each loader overrides what its layout needs.
template <int kBytes>
struct PlaneLoader {
  static constexpr int kTexelBytes = kBytes;
  static constexpr bool kPremultiplies = false;
  static constexpr bool kMayBeDeep = false;
  static constexpr int kPlanes = 1;
  using Fetched = Words<kBytes>;

  const Plane& plane;

  __device__ __forceinline__ const Plane& plane_at(int /*i*/) const { return plane; }

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    return load_texels<kBytes>(plane, x, y);
  }

  __device__ __forceinline__ void inspect(const auto& /*upper*/, const auto& /*lower*/,
                                          int /*x*/) const {}
  __device__ __forceinline__ bool has_failed() const { return false; }
};

// Makes a lane's part of a fragment from one channel of its two rows of texels.
template <class Fetched>
__device__ __forceinline__ HalfFragment fragment_of(const auto& loader, const Fetched& upper,
                                                    const Fetched& lower, int channel) {
  const uint2 above = loader.pairs(upper, channel);
  const uint2 below = loader.pairs(lower, channel);
  return {above.x, below.x, above.y, below.y};
}

// A subnormal holds ten bits, so deeper samples are the sum of two operands. This calls
// `work(loader)` for the low ten bits, and again for the high bits if there are any.
template <Loader L, class Work>
__device__ __forceinline__ void for_each_depth(const L& loader, const Work& work) {
  work(loader);
  if constexpr (L::kMayBeDeep) {
    if (loader.is_deep()) work(typename L::High{loader});
  }
}

enum class SampleBits : uint8_t {
  Byte,    // eight bits, at a multiple of eight
  UpTo10,  // at any bit offset
  UpTo16,
};

// Loads one or two channels from any bit offset in the texels of one plane.
template <int kTexelBytes, int kChannelCount,
          SampleBits kBits = kTexelBytes == 1 ? SampleBits::Byte : SampleBits::UpTo16>
struct BitsLoader : PlaneLoader<kTexelBytes> {
  static constexpr int kChannels = kChannelCount;
  static constexpr bool kMayBeDeep = kBits == SampleBits::UpTo16;

  int first_bits[2];
  uint32_t peak;
  uint32_t inverted =
      0;  // all ones gives peak - sample, for alpha, whose texels never have 2 bytes

  __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& words, int channel) const {
    return bits(words, channel, 0, peak % (1 << kSubnormalBits));
  }

  __device__ __forceinline__ bool is_deep() const { return peak >> kSubnormalBits != 0; }

  // Unpacks the bits above the low ten, scaled to their place value.
  struct High {
    const BitsLoader& all;

    __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& words, int channel) const {
      const uint2 high = all.bits(words, channel, kSubnormalBits, all.peak >> kSubnormalBits);
      const __half2 place_value = __float2half2_rn(1 << kSubnormalBits);
      return {bits_of(__hmul2(pair_of(high.x), place_value)),
              bits_of(__hmul2(pair_of(high.y), place_value))};
    }
  };

  __device__ __forceinline__ uint2 bits(const Words<kTexelBytes>& words, int channel, int lowest,
                                        uint32_t mask) const {
    const unsigned bit = first_bits[channel];
    const auto pair = [&](int i) {
      if constexpr (kTexelBytes == 1) {
        return __byte_perm(words[0] ^ inverted, 0, i == 0 ? 0x4140 : 0x4342);
      } else if constexpr (kTexelBytes == 2 && kBits == SampleBits::Byte) {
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

// Loads a channel from each of two planes of one size and layout, such as U and V. They then share
// their weights and their address arithmetic, as interleaved channels do.
template <class One>
struct PlanePairLoader : One {
  static constexpr int kChannels = 2;
  static constexpr int kPlanes = 2;
  struct Fetched {
    typename One::Fetched planes[2];
  };

  const Plane& second;

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    return {One::fetch(x, y), load_vector<typename One::Fetched>(
                                  second, One::kTexelBytes * this->plane.width, x / 4U, y)};
  }
  __device__ __forceinline__ uint2 pairs(const Fetched& texels, int channel) const {
    return One::pairs(texels.planes[channel], 0);
  }
  __device__ __forceinline__ const Plane& plane_at(int i) const {
    return i == 0 ? this->plane : second;
  }

  struct High {
    const One& all;

    __device__ __forceinline__ uint2 pairs(const Fetched& texels, int channel) const {
      return typename One::High{all}.pairs(texels.planes[channel], 0);
    }
  };
};

// Premultiplied samples are normal fp16 numbers. Alpha becomes a weight, which is exactly
// kFullWeight for an opaque pixel, and colour becomes (code - 128) * kColourUnit * weight. Centring
// colour on zero gains a bit of precision.
inline constexpr float kFullWeight = 0x1p13F;
inline constexpr float kColourUnit = 0x1p-9F;

// Turns two alphas, as subnormals from 0 to `kOpaque`, into weights. The factor would overflow
// fp16, so the first product only reaches a quarter. kAlphaEpsilon rounds away beside any alpha but
// 0.
template <int kOpaque>
__device__ __forceinline__ uint32_t weights_of(uint32_t alphas) {
  const __half2 quarters =
      __hmul2(pair_of(alphas), __float2half2_rn(0.25F / kSubnormalUnit / kOpaque));
  return bits_of(__hfma2(quarters, __float2half2_rn(4 * kFullWeight),
                         __float2half2_rn(kAlphaEpsilon * kFullWeight / 256)));
}

__device__ __forceinline__ uint32_t premultiplied(uint32_t colours, uint32_t weights) {
  const __half2 centred = __hfma2(pair_of(colours), __float2half2_rn(kColourUnit / kSubnormalUnit),
                                  __float2half2_rn(-128 * kColourUnit));
  return bits_of(__hmul2(centred, pair_of(weights)));
}

// Loads all channels of interleaved 8-bit pixels of three or four bytes. Alpha is the last channel.
template <int kTexelBytes, int kChannelCount>
struct PixelLoader : PlaneLoader<kTexelBytes> {
  static constexpr int kChannels = kChannelCount;

  uint32_t selectors[2];  // the prmt selectors for channels 0 and 1, and for 2 and 3

  // Makes the selector that picks the bytes at these two offsets from each of two pixels.
  static constexpr uint32_t selector(uint32_t first, uint32_t second) {
    return 0x1100 * kTexelBytes + 0x0101 * (first | second << 4);
  }

  // Each of the four `sources` has a Channel as its member `channel`.
  static __device__ __forceinline__ PixelLoader of(const auto& sources) {
    const auto byte = [&](int c) { return sources[c].channel.first_bit / 8U; };
    return {{sources[0].channel.plane}, {selector(byte(0), byte(1)), selector(byte(2), byte(3))}};
  }

  __device__ __forceinline__ uint2 pairs(const Words<kTexelBytes>& pixels, int c) const {
    const auto pair = [&](int i) {
      const int word = 2 * i * kTexelBytes / 4;
      const int byte = 2 * i * kTexelBytes % 4;
      const uint32_t two_channels =
          __byte_perm(pixels[word], pixels[word + 1], selectors[c / 2] + 0x1111 * byte);
      return __byte_perm(two_channels, 0, c % 2 == 0 ? 0x4240 : 0x4341);
    };
    return {pair(0), pair(1)};
  }

  // Returns the AND of four pixels' alpha, in a form that is_opaque() takes after more ANDs.
  static __device__ __forceinline__ uint32_t alpha_bits(const Words<4>& pixels) {
    return pixels[0] & pixels[1] & pixels[2] & pixels[3];
  }
  __device__ __forceinline__ bool is_opaque(uint32_t bits) const {
    return byte_of(__byte_perm(bits, 0, selectors[1]), 1) == 0xFF;
  }
};

// Loads the same channels from four planes of one size, as in GBRA.
struct PlanarPixelLoader : PlaneLoader<1> {
  static constexpr int kChannels = 4;
  static constexpr int kPlanes = 4;
  using Fetched = Words<4>;

  const Plane* planes[4];

  static __device__ __forceinline__ PlanarPixelLoader of(const auto& sources) {
    const auto plane = [&](int c) { return &sources[c].channel.plane; };
    return {{*plane(0)}, {plane(0), plane(1), plane(2), plane(3)}};
  }

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    const auto word = [&](int c) {
      return load_vector<Words<1>>(*planes[c], plane.width, x / 4U, y)[0];
    };
    return {word(0), word(1), word(2), word(3)};
  }
  __device__ __forceinline__ uint2 pairs(const Fetched& words, int c) const {
    return {__byte_perm(words[c], 0, 0x4140), __byte_perm(words[c], 0, 0x4342)};
  }

  static __device__ __forceinline__ uint32_t alpha_bits(const Fetched& words) {
    return words[kAlpha];
  }
  __device__ __forceinline__ bool is_opaque(uint32_t bits) const { return bits == ~0U; }
};

// Premultiplies the four channels of either of those two loaders.
template <class Pixels>
struct Premultiplied : Pixels {
  static constexpr bool kPremultiplies = true;

  __device__ __forceinline__ uint2 pairs(const Words<4>& pixels, int channel) const {
    const uint2 alphas = Pixels::pairs(pixels, kAlpha);
    const uint2 weights{weights_of<255>(alphas.x), weights_of<255>(alphas.y)};
    if (channel == kAlpha) return weights;
    const uint2 colours = Pixels::pairs(pixels, channel);
    return {premultiplied(colours.x, weights.x), premultiplied(colours.y, weights.y)};
  }
};

// Loads only their colours, without premultiplying, and fails unless all pixels are opaque.
template <class Pixels>
struct Opaque : Pixels {
  static constexpr int kChannels = 3;

  mutable uint32_t common_bits = ~0U;

  __device__ __forceinline__ void inspect(const Words<4>& upper, const Words<4>& lower,
                                          int x) const {
    common_bits &= this->alpha_bits(upper) & this->alpha_bits(lower);
    // The two paths round differently, so the choice must not depend on the padding after a row.
    if (this->plane.width % 4 != 0 && x + 4 > this->plane.width) common_bits = 0;
  }

  __device__ __forceinline__ bool has_failed() const {
    return __any_sync(kFullMask, !this->is_opaque(common_bits));
  }
};

// Loads one 8-bit channel, premultiplied, with the weights as a second channel. Alpha comes from a
// plane with texels of the same size. For `kSubsampled` chroma it is the mean of 2x2 pixels.
template <int kTexelBytes, bool kSubsampled>
struct PremultiplyingLoader : BitsLoader<kTexelBytes, 1> {
  using Colour = BitsLoader<kTexelBytes, 1>;
  using Fetched = Words<4>;  // two pairs of samples, and two of alpha
  static constexpr int kChannels = 2;
  static constexpr bool kPremultiplies = true;
  static constexpr bool kMayBeDeep = false;
  static constexpr int kBlock = kSubsampled ? 2 : 1;

  const Channel& alpha;

  __device__ __forceinline__ Fetched fetch(int x, int y) const {
    const uint2 samples = Colour::pairs(Colour::fetch(x, y), 0);
    if constexpr (kSubsampled) {
      Fetched words{samples.x, samples.y, 0, 0};
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int row = min(2 * y + i / 2, alpha.plane.height - 1);
        const int remaining = alpha.plane.width - 2 * x - 4 * (i % 2);
        // At an odd width, the last chroma sample has one column of alpha, which counts twice.
        const uint32_t bytes =
            load_vector<Words<2>>(alpha.plane, alpha.plane.width, x / 4U, row)[i % 2];
        words[2 + i % 2] += __byte_perm(bytes, 0, 0x4240) + __byte_perm(bytes, 0,
                                                                        remaining > 3   ? 0x4341
                                                                        : remaining > 1 ? 0x4241
                                                                                        : 0x4240);
      }
      return words;
    } else {
      const Colour loader{{alpha.plane}, {alpha.first_bit}, 255};
      const uint2 alphas = loader.pairs(loader.fetch(x, y), 0);
      return {samples.x, samples.y, alphas.x, alphas.y};
    }
  }

  __device__ __forceinline__ uint2 pairs(const Fetched& words, int channel) const {
    constexpr int kOpaque = kBlock * kBlock * 255;
    const uint2 weights{weights_of<kOpaque>(words[2]), weights_of<kOpaque>(words[3])};
    if (channel == 1) return weights;
    return {premultiplied(words[0], weights.x), premultiplied(words[1], weights.y)};
  }
};

}  // namespace cudafx
