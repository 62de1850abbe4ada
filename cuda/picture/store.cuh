// Fragments of values, as the texels of any format.
#pragma once

#include "core/fragment.cuh"
#include "core/words.cuh"
#include "picture/target.h"

namespace cudafx {

// In the column before the lane's first. `left` is that of the tile's first lanes.
__device__ __forceinline__ float value_before(Fragment& values, int row, float left) {
  const float neighbour = __shfl_up_sync(kFullMask, values.at(row, 3), 1);
  return lane_column() > 0 ? neighbour : left;
}

// Leaves a lane's two chroma samples in its first two columns, and in the upper row if rows are
// halved. Cosited taps reach into the lane before, and from the first lanes to `left`, which has a
// value for each of their rows. The top lanes get no right result then, and are there to be read.
__device__ __forceinline__ void subsample(Fragment& values, const Target& target, float2 left) {
  const auto mix = [](const ChromaTaps& taps, float before, float even, float odd) {
    return taps[0] * before + taps[1] * even + taps[2] * odd;
  };
  CUDAFX_UNROLL
  for (int r = 0; r < 2; ++r) {
    const float before = value_before(values, r, r == 0 ? left.x : left.y);
    const float first = mix(target.horizontal_taps, before, values.at(r, 0), values.at(r, 1));
    values.at(r, 1) =
        mix(target.horizontal_taps, values.at(r, 1), values.at(r, 2), values.at(r, 3));
    values.at(r, 0) = first;
  }
  CUDAFX_UNROLL
  for (int c = 0; c < 2; ++c) {
    const float above = __shfl_up_sync(kFullMask, values.at(1, c), 4);
    values.at(0, c) = mix(target.vertical_taps, above, values.at(0, c), values.at(1, c));
  }
}

__device__ __forceinline__ void deinterleave_luma(Fragment& even, Fragment& odd) {
  odd.left = {even.at(0, 1), even.at(0, 3), even.at(1, 1), even.at(1, 3)};
  even.left = {even.at(0, 0), even.at(0, 2), even.at(1, 0), even.at(1, 2)};
}

// For values whose corner is at `x`, `y` of their plane.
__device__ __forceinline__ void dither(Fragment& values, const Target::Quantiser& quantiser, int x,
                                       int y) {
  const float code = reciprocal(quantiser.scale * quantiser.peak);
  const int corner = dither_rank(x, y);
  for_each_element(
      [&](int r, int c) { values.at(r, c) += dither_of(corner ^ dither_rank(c, r)) * code; });
}

template <int kBytes>
__device__ __forceinline__ Words<kBytes> packed(const uint32_t (&t)[4]) {
  if constexpr (kBytes == 1) {
    return {pack_bytes(t[0], t[1], t[2], t[3])};
  } else if constexpr (kBytes == 2) {
    return {pack_shorts(t[0], t[1]), pack_shorts(t[2], t[3])};
  } else if constexpr (kBytes == 3) {
    return {__byte_perm(t[0], t[1], 0x4210), __byte_perm(t[1], t[2], 0x5421),
            __byte_perm(t[2], t[3], 0x6542)};
  } else {
    return {t[0], t[1], t[2], t[3]};
  }
}

// At an edge or an odd address.
template <int kCount>
__device__ __forceinline__ void store_ragged(uint8_t* to, Words<kCount> words, int valid) {
  // Without the promise, a kernel that hides where `to` points gets generic stores.
  __builtin_assume(__isGlobal(to));
  store_unaligned_words(to, words, valid);
}

// A lane's texels in a gang of tiles: two rows of four, or less where chroma is subsampled.
template <int kTiles, int kColumns>
struct Texels {
  uint32_t of[kTiles][2][4] = {};

  // Of the slots from `first` to before `end`.
  template <int kCount>
  __device__ __forceinline__ Texels(Fragment (&values)[kCount][kTiles], const Target& target,
                                    const TargetPlane& plane, bool skips_unused,
                                    bool is_clipped = false, int first = 0, int end = kCount) {
    const auto for_each_texel = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < kTiles * 2 * kColumns; ++i)
        work(i / (2 * kColumns), i / kColumns % 2, i % kColumns);
    };
    for_each_texel([&](int tile, int r, int c) { of[tile][r][c] = plane.constant_bits; });
    CUDAFX_UNROLL
    for (int slot = first; slot < end; ++slot) {
      if ((skips_unused || slot == kAlpha) && plane.multipliers[slot] == 0) continue;
      const Target::Quantiser quantiser = target.quantisers[slot];
      for_each_texel([&](int tile, int r, int c) {
        float level = values[slot][tile].at(r, c);
        if (!is_clipped || slot == kAlpha)
          level = saturated_fma(level, quantiser.scale, quantiser.offset);
        of[tile][r][c] +=
            plane.multipliers[slot] * __float_as_uint(level * quantiser.peak + kRounder);
      });
    }
  }

  template <int kBytes>
  __device__ __forceinline__ void store(const TargetPlane& to, int x, int y, int rows) const {
    using Piece =
        std::conditional_t<kBytes * kColumns == 2, uint16_t, Words<max(kBytes * kColumns / 4, 1)>>;
    const Plane& plane = to.plane;
    const int aligned_room = to.aligned_width - kColumns - x;
    // Tiles share sectors of the cache, which is quicker if their stores follow one another.
    const auto for_each_row = [&](const auto& work) {
      CUDAFX_UNROLL
      for (int i = 0; i < 2 * kTiles; ++i) {
        const int row = i / kTiles;
        if (row < rows)
          work(i % kTiles * kFragmentSide, y + row, packed<kBytes>(of[i % kTiles][row]));
      }
    };
    const auto store_piece = [&](int column, int row, const Words<kBytes>& words) {
      uint8_t* first = plane.data + (row * static_cast<unsigned>(plane.stride) + x * kBytes);
      *reinterpret_cast<Piece*>(first + column * kBytes) = reinterpret_cast<const Piece&>(words);
    };
    if (aligned_room >= (kTiles - 1) * kFragmentSide && y + rows <= plane.height)
      return for_each_row(store_piece);
    for_each_row([&](int column, int row, const Words<kBytes>& words) {
      const int count = row < plane.height ? min(kColumns, plane.width - x - column) : 0;
      if (kTiles > 1 && count > 0 && column <= aligned_room) {
        store_piece(column, row, words);
      } else if (count > 0) {
        store_ragged(plane.texel(x + column, row), words, count * kBytes);
      }
    });
  }
};

// Levels that are already clipped, with chroma as subsample() leaves it.
template <bool kDeep>
__device__ __forceinline__ void store_like_nv12(Fragment (&levels)[kSlots][1], const Target& target,
                                                int x, int y) {
  constexpr int kSampleBytes = kDeep ? 2 : 1;
  const auto& planes = target.planes;
  Texels<1, 4>(levels, target, planes[0], false, true, 0, 1)
      .store<kSampleBytes>(planes[0], x, y, 2);
  Texels<1, 2>(levels, target, planes[1], false, true, 1, 3)
      .store<2 * kSampleBytes>(planes[1], x >> 1, y >> 1, 1);
}

// Stores a lane's values at `x`, `y` of the target's grid. `kDeep` if its samples take two bytes.
template <bool kDeep, int kCount, int kTiles>
__device__ __forceinline__ void store(Fragment (&values)[kCount][kTiles], const Target& target,
                                      int x, int y) {
  if (target.dithers) {
    CUDAFX_UNROLL
    for (int i = 0; i < kCount * kTiles; ++i) {
      const int slot = i / kTiles;
      const bool is_halved =
          kCount == kSlots && target.subsamples && (target.is_packed_422 || slot == 1 || slot == 2);
      if (target.quantisers[slot].scale != 0)
        dither(values[slot][i % kTiles], target.quantisers[slot], is_halved ? x / 2 : x,
               is_halved && target.vertical_taps[2] != 0 ? y / 2 : y);
    }
  }
  // Pixels of four bytes are the most work to write, and get the way without a branch.
  if constexpr (kCount == kSlots) {
    if (const TargetPlane& only = target.planes[0];
        only.plane.texel_bytes == 4 && !only.subsampled_x)
      return Texels<1, 4>(values, target, only, false).store<4>(only, x, y, 2);
  }
  const auto store_plane = [&]<int kColumns>(const TargetPlane& to, int left, int top, int rows) {
    const Texels<kTiles, kColumns> texels(values, target, to, kCount > 1);
    dispatch_texel_bytes(to.plane.texel_bytes, [&]<int kBytes>() {
      constexpr int kSampleBytes = kDeep ? 2 : 1;
      if constexpr (kBytes % kSampleBytes == 0 && kBytes <= kCount * kSampleBytes &&
                    (kBytes == 3 ? kColumns == 4 : true))
        texels.template store<kBytes>(to, left, top, rows);
    });
  };
#pragma unroll 1
  for (int p = 0; p < target.plane_count; ++p) {
    const TargetPlane& to = target.planes[p];
    if (kCount < kSlots || !to.subsampled_x) {
      store_plane.template operator()<4>(to, x, y, 2);
    } else if constexpr (kCount == kSlots) {
      store_plane.template operator()<2>(to, x >> 1, y >> to.subsampled_y, 2 >> to.subsampled_y);
    }
  }
}

}  // namespace cudafx
