// The ways to fill a pass's slots. Common layouts are read with all their channels at once, and
// where that is fewer than four, for several tiles, so that a warp always has four sums in hand.
#pragma once

#include "resample/tile.cuh"

namespace cudafx {

template <int kSlotCount, int kTileCount, bool kIsPrecise>
struct Reader {
  static constexpr int kCount = kSlotCount;
  static constexpr int kTiles = kTileCount;
  using Filter = Tiles<kTiles, kIsPrecise>;
};

template <class Reader>
struct Short : Reader {
  using Filter = ShortTiles;
};

// What filtering takes off the samples of a channel. Those of over ten bits go in two parts.
constexpr int centre_of(int depth) {
  return (1 << (depth - 1)) + (depth > kSubnormalBits ? 1 << (kSubnormalBits - 1) : 0);
}

// YUV of up to ten bits, and planar RGB. `kPairs` if U and V share a texel.
template <int kLumaBytes, int kChromaBytes, bool kPairs, bool kPrecise>
struct Layout {
  template <int kBytes, int kChannels>
  static __device__ __forceinline__ void read(auto& tiles, const Source* sources, int filter,
                                              auto* sums) {
    const Channel& first = sources[0].channel;
    const BitsLoader<kBytes, kChannels> loader{
        {},
        first.plane,
        {first.first_bit, sources[kChannels - 1].channel.first_bit},
        first.peak() * 0x10001};
    tiles.filter(loader, filter, kBytes == 1 ? 128 : 1 << (first.depth - 1), sums);
  }

  static __device__ __forceinline__ void read_chroma(auto& tiles, const Source* sources, int filter,
                                                     auto* sums) {
    read<kChromaBytes, kPairs ? 2 : 1>(tiles, sources, filter, sums);
    if constexpr (!kPairs) read<kChromaBytes, 1>(tiles, sources + 1, filter, sums + 1);
  }

  struct Luma : Reader<1, 4, kPrecise> {
    static __device__ __forceinline__ void fill(auto& tiles, const Recipe& recipe, auto& slots) {
      read<kLumaBytes, 1>(tiles, &recipe.sources[0], 0, slots);
    }
  };
  struct Chroma : Reader<2, 2, kPrecise> {
    static __device__ __forceinline__ void fill(auto& tiles, const Recipe& recipe, auto& slots) {
      read_chroma(tiles, &recipe.sources[0], 0, slots);
    }
  };
  struct Both : Reader<kSlots, 1, kPrecise> {
    static __device__ __forceinline__ void fill(auto& tiles, const Recipe& recipe, auto& slots) {
      read<kLumaBytes, 1>(tiles, &recipe.sources[0], 0, slots);
      read_chroma(tiles, &recipe.sources[1], recipe.sources[1].filter, slots + 1);
    }
  };
};

__device__ __forceinline__ void unweigh(Fragment& colour, Fragment& weights) {
  for_each_element([&](int r, int c) {
    colour.at(r, c) *= reciprocal(weights.at(r, c)) * (kSumPerCode / kColourUnit);
  });
}

// Pixels of four bytes.
template <int kChannels, bool kWeighs, bool kPrecise = false>
struct Pixels : Reader<kSlots, 1, kPrecise> {
  static __device__ __forceinline__ void fill(auto& tiles, const Recipe& recipe, auto& slots) {
    using Loader = PixelLoader<kChannels, kWeighs>;
    const auto byte = [&](int slot) {
      return static_cast<uint32_t>(recipe.sources[slot].channel.first_bit) / 8;
    };
    const Loader loader{{},
                        recipe.sources[0].channel.plane,
                        {Loader::selector(byte(0), byte(1)), Loader::selector(byte(2), byte(3))}};
    if constexpr (kWeighs) {
      // Most video with alpha is opaque, which takes half the work. Slices can't choose alone.
      const OpaquePixelLoader opaque{
          {{}, loader.plane, {loader.selectors[0], loader.selectors[1]}}};
      if (!tiles.is_sliced()) {
        tiles.filter(opaque, 0, centre_of(8), slots);
        slots[kAlpha][0] = Fragment::of((255 - centre_of(8)) * kSumPerCode);
        if (!opaque.has_failed()) return;
      }
      CUDAFX_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) slots[slot][0] = {};
    }
    tiles.filter(loader, 0, kWeighs ? 0 : centre_of(8), slots);
    if constexpr (kWeighs) {
      Fragment& alpha = slots[kAlpha][0];
      CUDAFX_UNROLL
      for (int slot = 0; slot < kAlpha; ++slot) unweigh(slots[slot][0], alpha);
      for_each_element([&](int r, int c) {
        alpha.at(r, c) = alpha.at(r, c) * (255 * kSumPerCode / (kFullWeight * kWeightScale)) -
                         centre_of(8) * kSumPerCode;
      });
    }
  }
};

// Anything, a channel at a time.
template <bool kPrecise>
struct AnyChannels : Reader<kSlots, 1, kPrecise> {
  static __device__ __forceinline__ void fill(auto& tiles, const Recipe& recipe, auto& slots) {
#pragma unroll 1
    for (int slot = 0; slot < kSlots; ++slot) {
      const Source& source = recipe.sources[slot];
      if (!source.exists()) continue;
      Fragment values[2][1] = {};
      if (!kPrecise && recipe.alpha_mode == AlphaMode::Weighted && slot != kAlpha) {
        tiles.filter(WeightedPlaneLoader{{}, source.channel, recipe.weights, source.block},
                     source.filter, 0, values);
        unweigh(values[0][0], values[1][0]);
      } else {
        values[0][0] = read(tiles, source, slot == kAlpha && recipe.alpha_mode == AlphaMode::Mask);
      }
      // Only constant indices keep the slots in registers.
      CUDAFX_UNROLL
      for (int i = 0; i < kSlots; ++i) {
        for_each_element([&](int r, int c) {
          slots[i][0].at(r, c) = i == slot ? values[0][0].at(r, c) : slots[i][0].at(r, c);
        });
      }
    }
  }

  static __device__ __forceinline__ Fragment read(auto& tiles, const Source& source, bool is_mask) {
    const Channel& channel = source.channel;
    Fragment values{};
#pragma unroll 1
    for (int low_bit = 0; low_bit < channel.depth; low_bit += kSubnormalBits) {
      const int bits = lesser(channel.depth - low_bit, kSubnormalBits);
      Fragment sum[1][1] = {};
      with_texel_bytes(channel.plane.texel_bytes, [&]<int kBytes>() {
        const BitsLoader<kBytes, 1> loader{{},
                                           channel.plane,
                                           {channel.first_bit + low_bit},
                                           ((1U << bits) - 1) * 0x10001,
                                           is_mask ? ~0U : 0};
        tiles.filter(loader, source.filter, is_mask ? 0 : centre_of(bits), sum);
      });
      const float unit = 1 << low_bit;
      for_each_element([&](int r, int c) { values.at(r, c) += sum[0][0].at(r, c) * unit; });
    }
    // A mask was inverted, so its sum is exactly zero where all sources are opaque.
    const float beyond_range = (channel.peak() + 1) * kSumPerCode;
    if (is_mask)
      for_each_element([&](int r, int c) {
        values.at(r, c) = values.at(r, c) > 0 ? -beyond_range : beyond_range;
      });
    return values;
  }
};

}  // namespace cudafx
