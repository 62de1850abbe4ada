// The ways to fill a pass's slots. Common layouts are read with all their channels at once.
#pragma once

#include "resample/short_tiles.cuh"

namespace cudafx {

// On a multiprocessor, which leaves each thread 128 registers.
inline constexpr int kResidentWarps = 16;

// Short tiles go in gangs that give a warp four sums.
template <int kSlotCount, bool kIsPrecise, bool kReadsOnePlane>
struct Reader {
  static constexpr int kCount = kSlotCount;
  static constexpr bool kPrecise = kIsPrecise;
  static constexpr bool kMayWeigh = false;
  static constexpr bool kIsLit = false;
  static constexpr bool kHasAnyDepth = false;  // if not, its output is deep if it is precise
  static constexpr int kShortWarps = kResidentWarps;
  static constexpr int kShortGang = kSlots / kCount;
  using Long = Tiles<kPrecise, kReadsOnePlane>;
  using Short = ShortTiles<kShortGang, kPrecise>;
};

// For a pass that converts light, and only for that.
template <class Plain>
struct Lit : Plain {
  static constexpr bool kIsLit = true;
  static constexpr bool kHasAnyDepth = true;
};

// What filtering takes off the samples of a channel.
constexpr int centre_of(int depth) {
  return 1 << (depth - 1);
}

// YUV and planar RGB. `kPairs` if U and V share a texel, and `kDeep` if they may have over ten
// bits.
template <int kLumaBytes, int kChromaBytes, bool kPairs, bool kPrecise,
          bool kDeep = kLumaBytes == 2>
struct Layout {
  template <int kBytes, int kChannels>
  static __device__ __forceinline__ void read(auto& tiles, const Source* sources, int filter,
                                              auto* sums) {
    const Channel& first = sources[0].channel;
    const BitsLoader<kBytes, kChannels,
                     kLumaBytes == 1 ? SampleBits::Byte
                     : kDeep         ? SampleBits::UpTo16
                                     : SampleBits::UpTo10>
        loader{{first.plane},
               {first.first_bit, sources[kChannels - 1].channel.first_bit},
               first.peak()};
    tiles.filter(loader, filter, centre_of(kLumaBytes == 1 ? 8 : first.depth), sums);
  }

  static __device__ __forceinline__ void read_chroma(auto& tiles, const Source* sources, int filter,
                                                     auto* sums) {
    read<kChromaBytes, kPairs ? 2 : 1>(tiles, sources, filter, sums);
    if constexpr (!kPairs) read<kChromaBytes, 1>(tiles, sources + 1, filter, sums + 1);
  }

  struct Luma : Reader<1, kPrecise, true> {
    static __device__ __forceinline__ void fill(auto& tiles, const PassDescriptor& desc,
                                                auto& slots) {
      read<kLumaBytes, 1>(tiles, &desc.sources[0], 0, slots);
    }
  };
  struct Chroma : Reader<2, kPrecise, kPairs> {
    static __device__ __forceinline__ void fill(auto& tiles, const PassDescriptor& desc,
                                                auto& slots) {
      read_chroma(tiles, &desc.sources[0], 0, slots);
    }
  };
  struct Both : Reader<kSlots, kPrecise, false> {
    static constexpr bool kMayHaveAlpha = kLumaBytes == kChromaBytes && kLumaBytes != 2;
    static constexpr int kShortWarps = kPrecise || kMayHaveAlpha ? kResidentWarps : 20;

    static __device__ __forceinline__ void fill(auto& tiles, const PassDescriptor& desc,
                                                auto& slots) {
      read<kLumaBytes, 1>(tiles, &desc.sources[0], 0, slots);
      read_chroma(tiles, &desc.sources[1], desc.sources[1].filter, slots + 1);
      if (kMayHaveAlpha && desc.alpha().exists())
        read<kLumaBytes, 1>(tiles, &desc.alpha(), desc.alpha().filter, slots + kAlpha);
    }
  };
};

__device__ __forceinline__ void unweigh(Fragment& colour, Fragment& weights) {
  for_each_element([&](int r, int c) {
    colour.at(r, c) *= reciprocal(weights.at(r, c)) * (kSumPerCode / kColourUnit);
  });
}

// Pixels of three or four bytes.
template <int kBytes, int kChannels, bool kPremultiplies, bool kPrecise = false>
struct Pixels : Reader<kSlots, kPrecise, true> {
  static constexpr bool kMayWeigh = kPremultiplies;

  static __device__ __forceinline__ void fill(auto& tiles, const PassDescriptor& desc,
                                              auto& slots) {
    using Loader = PixelLoader<kBytes, kChannels, kPremultiplies>;
    const auto byte = [&](int slot) {
      return static_cast<uint32_t>(desc.sources[slot].channel.first_bit) / 8;
    };
    const Loader loader{{desc.sources[0].channel.plane},
                        {Loader::selector(byte(0), byte(1)), Loader::selector(byte(2), byte(3))}};
    if constexpr (kPremultiplies) {
      // Most video with alpha is opaque, which takes half the work. Slices can't choose alone.
      const OpaquePixelLoader opaque{{{loader.plane}, {loader.selectors[0], loader.selectors[1]}}};
      if (!tiles.is_sliced()) {
        tiles.filter(opaque, 0, centre_of(8), slots);
        slots[kAlpha][0] = Fragment::of((255 - centre_of(8)) * kSumPerCode);
        if (!opaque.has_failed()) return;
      }
      CUDAFX_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) slots[slot][0] = {};
    }
    tiles.filter(loader, 0, kPremultiplies ? 0 : centre_of(8), slots);
    if constexpr (kPremultiplies) {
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
struct AnyChannels : Reader<kSlots, kPrecise, false> {
  static constexpr bool kMayWeigh = !kPrecise;
  static constexpr bool kHasAnyDepth = kMayWeigh;

  static __device__ __forceinline__ void fill(auto& tiles, const PassDescriptor& desc,
                                              auto& slots) {
#pragma unroll 1
    for (int slot = 0; slot < kSlots; ++slot) {
      const Source& source = desc.sources[slot];
      if (!source.exists()) continue;
      Fragment values =
          kMayWeigh && desc.alpha_mode == AlphaMode::Weighted && slot != kAlpha
              ? read_weighted(tiles, source, desc.alpha_plane)
              : read(tiles, source, slot == kAlpha && desc.alpha_mode == AlphaMode::Mask);
      // Only constant indices keep the slots in registers.
      CUDAFX_UNROLL
      for (int i = 0; i < kSlots; ++i) {
        for_each_element([&](int r, int c) {
          slots[i][0].at(r, c) = i == slot ? values.at(r, c) : slots[i][0].at(r, c);
        });
      }
    }
  }

  static __device__ __forceinline__ Fragment read_weighted(auto& tiles, const Source& source,
                                                           const Channel& alpha) {
    const Channel& colour = source.channel;
    Fragment sums[2][1] = {};
    const auto filter = [&]<int kBytes, bool kSubsampled>() {
      const PremultiplyingLoader<kBytes, kSubsampled> loader{
          {{colour.plane}, {colour.first_bit}, 255}, alpha};
      tiles.filter(loader, source.filter, 0, sums);
    };
    if (source.block.width > 1) {
      filter.template operator()<1, true>();
    } else if (colour.plane.texel_bytes == 1) {
      filter.template operator()<1, false>();
    } else {
      filter.template operator()<4, false>();
    }
    unweigh(sums[0][0], sums[1][0]);
    return sums[0][0];
  }

  static __device__ __forceinline__ Fragment read(auto& tiles, const Source& source, bool is_mask) {
    const Channel& channel = source.channel;
    Fragment sums[1][1] = {};
    dispatch_texel_bytes(channel.plane.texel_bytes, [&]<int kBytes>() {
      if constexpr (kBytes != 3) {
        const BitsLoader<kBytes, 1> loader{
            {channel.plane}, {channel.first_bit}, channel.peak(), is_mask ? ~0U : 0};
        tiles.filter(loader, source.filter, is_mask ? 0 : centre_of(channel.depth), sums);
      }
    });
    Fragment& values = sums[0][0];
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
