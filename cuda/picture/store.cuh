// Fragments of values, as the texels of any format.
#pragma once

#include "core/fragment.cuh"
#include "core/words.cuh"
#include "picture/target.h"

namespace cudafx {

// Leaves a lane's two chroma samples in its first two columns, and in the upper row if rows are
// halved. Cosited taps reach into the lane before, so the first lanes of a fragment get no right
// result and are there only to be read.
__device__ __forceinline__ void subsample(Fragment& values, const Target& target) {
  const auto mix = [](const ChromaTaps& taps, float before, float even, float odd) {
    return taps[0] * before + taps[1] * even + taps[2] * odd;
  };
  CUDAFX_UNROLL
  for (int r = 0; r < 2; ++r) {
    const float before = __shfl_up_sync(kWholeWarp, values.at(r, 3), 1);
    const float first = mix(target.across, before, values.at(r, 0), values.at(r, 1));
    values.at(r, 1) = mix(target.across, values.at(r, 1), values.at(r, 2), values.at(r, 3));
    values.at(r, 0) = first;
  }
  CUDAFX_UNROLL
  for (int c = 0; c < 2; ++c) {
    const float above = __shfl_up_sync(kWholeWarp, values.at(1, c), 4);
    values.at(0, c) = mix(target.down, above, values.at(0, c), values.at(1, c));
  }
}

__device__ __forceinline__ void part_luma(Fragment& even, Fragment& odd) {
  odd.left = {even.at(0, 1), even.at(0, 3), even.at(1, 1), even.at(1, 3)};
  even.left = {even.at(0, 0), even.at(0, 2), even.at(1, 0), even.at(1, 2)};
}

// For values whose corner is at `x`, `y` of their plane.
__device__ __forceinline__ void dither(Fragment& values, const Target::Coding& coding, int x,
                                       int y) {
  const float code = reciprocal(coding.scale * coding.peak);
  for_each_element([&](int r, int c) { values.at(r, c) += dither_at(x + c, y + r) * code; });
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

// A lane's texels in a few tiles.
template <int kTiles>
struct Texels {
  uint32_t of[kTiles][2][4];

  // Each tile lies `step` texels on from the last. A lane has `count` texels of `rows` rows.
  template <int kBytes>
  __device__ __forceinline__ void store(const Plane& plane, int x, int y, Size step, int count,
                                        int rows) const {
    uint8_t* corner = plane.row(y) + x * kBytes;
    const bool is_plain =
        count == 4 && rows == 2 && x + (kTiles - 1) * step.width + 4 <= plane.width &&
        y + (kTiles - 1) * step.height + 2 <= plane.height &&
        (reinterpret_cast<uintptr_t>(corner) | plane.stride) % alignof(Words<kBytes>) == 0;
    const ptrdiff_t step_bytes = step.width * kBytes + step.height * plane.stride;
    if (is_plain) {
      CUDAFX_UNROLL
      for (int i = 0; i < 2 * kTiles; ++i)
        *reinterpret_cast<Words<kBytes>*>(corner + i / 2 * step_bytes + i % 2 * plane.stride) =
            packed<kBytes>(of[i / 2][i % 2]);
      return;
    }
    if constexpr (kTiles == 1 && kBytes != 3) {
      // Subsampled chroma, which is half as wide.
      using Half = std::conditional_t<kBytes == 1, uint16_t, Words<greater(kBytes / 2, 1)>>;
      if (count == 2 && x + 2 <= plane.width &&
          (reinterpret_cast<uintptr_t>(corner) | plane.stride) % alignof(Half) == 0) {
        CUDAFX_UNROLL
        for (int r = 0; r < 2; ++r) {
          const Words<kBytes> words = packed<kBytes>(of[0][r]);
          if (r < rows && y + r < plane.height)
            *reinterpret_cast<Half*>(corner + r * plane.stride) =
                reinterpret_cast<const Half&>(words);
        }
        return;
      }
    }
    CUDAFX_UNROLL
    for (int i = 0; i < 2 * kTiles; ++i) {
      const int valid = lesser(count, plane.width - x - i / 2 * step.width) * kBytes;
      if (i % 2 < rows && y + i / 2 * step.height + i % 2 < plane.height)
        store_awkward_words(corner + i / 2 * step_bytes + i % 2 * plane.stride,
                            packed<kBytes>(of[i / 2][i % 2]), valid);
    }
  }
};

// Stores a lane's values. The first tile's have their corner at `x`, `y` of the target's grid.
template <int kCount, int kTiles>
__device__ __forceinline__ void store(Fragment (&values)[kCount][kTiles], const Target& target,
                                      int x, int y, Size step) {
  constexpr float kRounder = 0x1p23F;  // adding it leaves the nearest integer in the low bits
  constexpr bool kMayHalve = kCount == kSlots;
  if (target.dithers) {
    CUDAFX_UNROLL
    for (int i = 0; i < kCount * kTiles; ++i) {
      const int slot = i / kTiles;
      const bool is_halved = target.subsamples && (target.pairs_luma || slot == 1 || slot == 2);
      if (target.codings[slot].scale != 0)
        dither(values[slot][i % kTiles], target.codings[slot], is_halved ? x / 2 : x,
               is_halved && target.down[2] != 0 ? y / 2 : y);
    }
  }
  const auto texels_of = [&](const TargetPlane& plane, bool skips_unused) {
    uint32_t start = plane.filler;
    CUDAFX_UNROLL
    for (int slot = 0; slot < kCount; ++slot)
      start -= plane.factors[slot] * __float_as_uint(kRounder);
    Texels<kTiles> texels;
    CUDAFX_UNROLL
    for (int tile = 0; tile < kTiles; ++tile)
      for_each_element([&](int r, int c) { texels.of[tile][r][c] = start; });
    CUDAFX_UNROLL
    for (int slot = 0; slot < kCount; ++slot) {
      if ((skips_unused || slot == kAlpha) && plane.factors[slot] == 0) continue;
      const auto [scale, offset, peak] = target.codings[slot];
      CUDAFX_UNROLL
      for (int tile = 0; tile < kTiles; ++tile) {
        for_each_element([&](int r, int c) {
          const float level = clipped_fma(values[slot][tile].at(r, c), scale, offset);
          texels.of[tile][r][c] += plane.factors[slot] * __float_as_uint(level * peak + kRounder);
        });
      }
    }
    return texels;
  };
  // Pixels of four bytes are the most work to write, and get the way without a branch.
  if (const TargetPlane& only = target.planes[0];
      kMayHalve && only.plane.texel_bytes == 4 && !only.halves_x && target.plane_count == 1)
    return texels_of(only, false).template store<4>(only.plane, x, y, step, 4, 2);
#pragma unroll 1
  for (int p = 0; p < (kCount == 1 ? 1 : target.plane_count); ++p) {
    const auto& [plane, factors, filler, halves_x, halves_y] = target.planes[p];
    const Texels<kTiles> texels = texels_of(target.planes[p], kCount > 1);
    const int x_shift = kMayHalve && halves_x ? 1 : 0;
    const int y_shift = kMayHalve && halves_y ? 1 : 0;
    with_texel_bytes(plane.texel_bytes, [&]<int kBytes>() {
      if constexpr (kMayHalve || (kBytes != 3 && kBytes <= 2 * kCount))
        texels.template store<kBytes>(plane, x >> x_shift, y >> y_shift, step, 4 >> x_shift,
                                      2 >> y_shift);
    });
  }
}

}  // namespace cudafx
