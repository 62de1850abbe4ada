// The direct blur on the tensor cores, for radii up to 32: all planes of a frame in one launch.
//
// Each direction is a product with a banded Toeplitz matrix of weights. The band is cut into chunks
// of 16x16, one MMA deep. With n chunks, 16 outputs see 16 * n inputs: a radius of 8 * (n - 1).
// Every byte of a texel is filtered as a channel of its own, even the two bytes of a 16-bit sample,
// since the blur is linear and an fp16 holds a byte exactly.
//
// Tiling. A block owns a strip of a plane, 512 bytes wide (384 for three-byte texels), and each of
// its 8 warps an eighth of that. The block walks down the strip in steps of 16 rows:
//
//   1. cp.async brings a tile of 16 rows, with the halo at its sides, into shared memory.
//   2. Each warp filters its part of the tile horizontally. The result is a slab, whose
//      accumulators are already laid out as the operands of the vertical product.
//   3. The warp keeps its last n slabs in registers, filters them vertically, and stores 16 rows.
//
// Limits. With two chunks, the kernel runs near the speed of a copy. Each further chunk adds MMAs
// and unpacking for every texel, and makes the halo larger that neighbouring strips both filter.
#pragma once

#include "blur/direct.h"
#include "blur/loader.cuh"
#include "blur/tuning.h"

namespace cudafx::detail::blur {

constexpr int radius_of_chunks(int chunks) {
  return kFragmentSide / 2 * (chunks - 1);
}

inline constexpr int kMaxChunks = 5;
inline constexpr int kMaxDirectRadius = radius_of_chunks(kMaxChunks);
inline constexpr int kStripWarps = 8;  // that makes 16 threads to load each row of a tile
inline constexpr int kStripThreads = kStripWarps * kWarpSize;

// The indices of a plane's filters. Packed 4:2:2 has two horizontal ones, one for each byte.
inline constexpr int kVerticalFilter = 0;
inline constexpr int kHorizontalFilter = 1;

// One plane, or one field or eye of it.
struct StripPlane {
  Plane in;
  Plane out;
  bool is_aligned;  // the rows of both planes start at multiples of 16 bytes
  int steps_per_strip;
  PackedChroma packed_chroma;
  float taps[3][kMaxDirectRadius + 1];  // by filter and distance; zero beyond the radius
};

struct StripParams {
  StripPlane planes[kMaxPlanes];  // blockIdx.z picks one
  SampleCoding coding;
};

enum class ByteOrder : uint8_t { Plain, AlphaFirst, Packed422 };

// Everything that a kernel knows of its plane at compile time.
template <int kBytes, SampleKind kSampleKind, int kChunkCount, ByteOrder kOrder = ByteOrder::Plain>
struct StripTraits {
  static constexpr int kTexelBytes = kBytes;
  static constexpr SampleKind kKind = kSampleKind;
  static constexpr int kChunks = kChunkCount;
  static constexpr int kRadius = radius_of_chunks(kChunks);
  static constexpr bool kAlphaFirst = kOrder == ByteOrder::AlphaFirst;
  static constexpr bool kPacked422 = kOrder == ByteOrder::Packed422;
  static constexpr int kHorizontalFilters = kPacked422 ? 2 : 1;
  static constexpr int kStages = tuning::strip_stages(kChunks);
  // One fp16 holds a weight too coarsely for deep samples, so a second holds the remainder.
  static constexpr int kWeightParts = kKind == SampleKind::U16 ? 2 : 1;

  // A warp has so many columns of 16 texels, and a fragment for each byte of each column.
  static constexpr int kWarpColumns = 4 / kTexelBytes;
  static constexpr int kFragments = kWarpColumns * kTexelBytes;
  static constexpr int kWarpBytes = kFragmentSide * kFragments;
  static constexpr int kBlockBytes = kStripWarps * kWarpBytes;
  static constexpr int kHaloBytes = round_up(kRadius * kTexelBytes, 16);
  static constexpr int kTileBytes = kBlockBytes + 2 * kHaloBytes;
  // Each row of a tile starts 16 texels further round the banks, so a chunk is read without
  // conflicts.
  static constexpr int kTilePitch = round_up(kTileBytes - 16 * kTexelBytes, 128) + 16 * kTexelBytes;

  // U8 and U16: a byte enters as the subnormal fp16 number byte * 2^-24, which takes no arithmetic,
  // and the weights of each direction are scaled by 2^12, so that the final sums are codes. The
  // slabs have 128 subtracted, since fp16 is finest around zero. Premultiplied: alpha enters as 32
  // * alpha and colour as colour * alpha / 32, and the weights of each direction are scaled by 4.
  static constexpr float kWeightScale = kKind == SampleKind::Premultiplied ? 4 : 0x1p12F;
  static constexpr float kSlabBias = kKind == SampleKind::Premultiplied ? 0 : 128 * 0x1p-12F;

  // At an odd width, a row of packed 4:2:2 goes on to the V sample of its last pixel.
  static constexpr int row_bytes(const Plane& plane) {
    return kPacked422 ? (plane.row_bytes() + 2) & ~3 : plane.row_bytes();
  }
};

// The chunks of a plane's filters in shared memory, as the A operands of MMAs.
template <class Traits>
struct StripWeights {
  static constexpr int kFilters = kHorizontalFilter + Traits::kHorizontalFilters;

  uint4 fragments[kFilters][Traits::kChunks][Traits::kWeightParts][kWarpSize];

  // An MMA gives lane t the indices 2t, 2t+1, 2t+8 and 2t+9. The horizontal weights are permuted so
  // that those stand for four adjacent texels, which one access can load or store.
  static __device__ int position(int filter, int index) {
    return filter != kVerticalFilter ? index % 8 / 2 * 4 + index / 8 * 2 + index % 2 : index;
  }

  __device__ void build(const StripPlane& plane) {
    for (int i = threadIdx.x; i < kFilters * Traits::kChunks * kWarpSize * 4; i += kStripThreads) {
      const int word = i % 4;
      const int lane = i / 4 % kWarpSize;
      const int chunk = i / (4 * kWarpSize) % Traits::kChunks;
      const int filter = i / (4 * kWarpSize * Traits::kChunks);
      const int output = position(filter, lane / 4 + 8 * (word % 2));
      const int input =
          position(filter, 2 * (lane % 4) + 8 * (word / 2)) + 16 * chunk - Traits::kRadius;
      const auto tap = [&](int at) {
        const int distance = abs(at - output);
        return distance <= Traits::kRadius ? plane.taps[filter][distance] * Traits::kWeightScale
                                           : 0;
      };
      float2 rest{tap(input), tap(input + 1)};
      for (int part = 0; part < Traits::kWeightParts; ++part) {
        const __half2 pair = __floats2half2_rn(rest.x, rest.y);
        reinterpret_cast<uint32_t*>(&fragments[filter][chunk][part][lane])[word] = bits_of(pair);
        rest = {rest.x - __low2float(pair), rest.y - __high2float(pair)};
      }
    }
  }

  // Adds one chunk of a filter, applied to 8 lines of 16 inputs, to their 16 outputs each.
  __device__ __forceinline__ void mma(int filter, int chunk, uint2 inputs, float4& sum) const {
    CUDAFX_UNROLL
    for (int part = 0; part < Traits::kWeightParts; ++part)
      mma_m16n8k16(sum, fragments[filter][chunk][part][threadIdx.x % kWarpSize], inputs);
  }
};

// 16 rows of the block's strip and of the halo at its sides, in shared memory.
template <class Traits>
struct StripTile {
  alignas(16) uint8_t rows[kFragmentSide][Traits::kTilePitch];

  static __device__ int first_byte() {
    return int(blockIdx.x) * Traits::kBlockBytes - Traits::kHaloBytes;
  }

  static __device__ bool is_interior(const Plane& in) {
    return blockIdx.x > 0 && first_byte() + Traits::kTileBytes <= in.row_bytes();
  }

  // Rows beyond the plane replicate its first or last. Columns beyond it are left unwritten.
  __device__ __forceinline__ void start_loading(const Plane& in, bool is_aligned, int top) {
    const int row = threadIdx.x / 16;
    const int first = 16 * (threadIdx.x % 16);
    const int offset = first_byte() + first;
    const uint8_t* from = in.row(clamp(top + row, 0, in.height - 1)) + offset;
    const auto exists = [&](int column) {
      return first + column < Traits::kTileBytes &&
             static_cast<unsigned>(offset + column) < Traits::row_bytes(in);
    };
    const auto to = [&](int column) {
      return reinterpret_cast<Words<4>*>(&rows[row][first + column]);
    };
    if (is_aligned) {
      CUDAFX_UNROLL
      for (int column = 0; column < Traits::kTileBytes; column += 256) {
        if (exists(column)) cp_async(to(column), from + column);
      }
      return;
    }
#pragma unroll 1
    for (int column = 0; column < Traits::kTileBytes; column += 256) {
      if (exists(column))
        *to(column) =
            load_unaligned_words<4>(from + column, Traits::row_bytes(in) - offset - column);
    }
  }

  // Fills the columns beyond the plane once the tile has arrived. Doing it here lets the blocks at
  // the plane's sides load asynchronously too.
  __device__ __forceinline__ void replicate_borders(const StripPlane& plane) {
    if (is_interior(plane.in)) return;
    struct alignas(Traits::kTexelBytes == 3 ? 1 : Traits::kTexelBytes) Texel {
      uint8_t bytes[Traits::kTexelBytes];
    };
    constexpr int kStripWidth = Traits::kBlockBytes / Traits::kTexelBytes;
    const int left = blockIdx.x * kStripWidth;
    const int width = plane.in.width;
    // The thread's row of the tile, indexed by the plane's columns.
    Texel* texels = reinterpret_cast<Texel*>(&rows[threadIdx.x / 16][Traits::kHaloBytes]) - left;
    const auto replicate = [&](int x, int border) {
      if constexpr (Traits::kPacked422) {
        CUDAFX_UNROLL
        for (int byte = 0; byte < 2; ++byte) {
          const int source = plane.packed_chroma.clamped_column(x, byte, width);
          if (source != x) texels[x].bytes[byte] = texels[source].bytes[byte];
        }
      } else {
        texels[x] = texels[border];
      }
    };
    CUDAFX_UNROLL
    for (int first = 0; first < Traits::kRadius + Traits::kPacked422; first += 16) {
      const int beyond = first + threadIdx.x % 16;
      if (left == 0 && beyond < Traits::kRadius) replicate(-1 - beyond, 0);
      if (width + beyond < left + kStripWidth + Traits::kRadius)
        replicate(width + beyond, width - 1);
    }
    __syncthreads();
  }
};

// Unpacks a lane's four texels into a B operand for each of their bytes.
template <class Traits>
__device__ __forceinline__ void unpack_texels(Words<Traits::kTexelBytes> texels, const Plane& plane,
                                              const SampleCoding& coding,
                                              uint2 (&operands)[Traits::kTexelBytes]) {
  constexpr int kBytes = Traits::kTexelBytes;
  // Deep samples move to the top of their 16 bits, so that every depth has the same scale.
  if constexpr (Traits::kKind == SampleKind::U16) {
    CUDAFX_UNROLL
    for (uint32_t& word : texels.word)
      word = (word >> coding.shift & coding.peak * 0x10001U) << (__clz(coding.peak) - 16);
  }
  const auto bytes = loader_of<SampleKind::U8, kBytes>(plane, coding, Traits::kAlphaFirst);
  CUDAFX_UNROLL
  for (int c = 0; c < kBytes; ++c) {
    if constexpr (Traits::kKind != SampleKind::Premultiplied) {
      operands[c] = bytes.pairs(texels, c);
    } else {
      // This takes three instructions fewer for two pixels than the loader's own premultiplication.
      // With 0x3C above it, a byte is the fp16 number 1 + byte / 1024, so a single fused
      // multiply-add both converts it and multiplies it.
      const auto premultiplied_pair = [&](int first) {
        const auto times = [&](int channel, __half2 factor) {
          const uint32_t two_channels =
              __byte_perm(texels[first], texels[first + 1], bytes.selectors[channel / 2]);
          const uint32_t pair = __byte_perm(two_channels, 0x3C, channel % 2 == 0 ? 0x4240 : 0x4341);
          return __hfma2(pair_of(pair), factor, __hneg2(factor));
        };
        const __half2 alpha =
            __hmax2(times(kAlpha, __float2half2_rn(32768)), __float2half2_rn(32 * kAlphaEpsilon));
        return bits_of(c == kAlpha ? alpha : times(c, alpha));
      };
      operands[c] = {premultiplied_pair(0), premultiplied_pair(2)};
    }
  }
}

// Rounds and packs a lane's four texels. `sums` has a value for each of their bytes, in order.
template <class Traits>
__device__ __forceinline__ Words<Traits::kTexelBytes> pack_texels(
    const float (&sums)[4 * Traits::kTexelBytes], const SampleCoding& coding) {
  // Adding this leaves the nearest integer in the low bits, even of a sum just below zero.
  constexpr float kSignedRounder = 0x1.8p23F;
  Words<Traits::kTexelBytes> words;
  CUDAFX_UNROLL
  for (int i = 0; i < Traits::kTexelBytes; ++i) {
    const float* sum = sums + 4 * i;
    if constexpr (Traits::kKind == SampleKind::Premultiplied) {
      const float unpremultiply = __fdividef(1024, sum[3]);
      const auto code = [&](int c, float scale) {
        return __float_as_uint(fmaf(sum[c], scale, kSignedRounder));
      };
      const uint32_t pixel = pack_bytes(code(0, unpremultiply), code(1, unpremultiply),
                                        code(2, unpremultiply), code(3, 1.0F / 512));
      words[i] = Traits::kAlphaFirst ? __funnelshift_l(pixel, pixel, 8) : pixel;
    } else if constexpr (Traits::kKind == SampleKind::U16) {
      // The two bytes of a sample were filtered apart, each with 128 subtracted.
      const auto code = [&](int low) {
        const float value =
            (256 * sum[low + 1] + sum[low] + 128 * 257) * ((coding.peak + 1) * 0x1p-16F);
        return __float_as_uint(clamp<float>(value, 0, coding.peak) + kSignedRounder);
      };
      words[i] = pack_shorts(code(0), code(2)) << coding.shift;
    } else {
      const auto code = [&](int c) { return __float_as_uint(sum[c] + (kSignedRounder + 128)); };
      words[i] = pack_bytes(code(0), code(1), code(2), code(3));
    }
  }
  return words;
}

// Stores the adjacent texels of four lanes as vectors. Twelve bytes would take a lane three narrow
// stores, so in that case three of the lanes store 16 bytes each.
template <int kCount>
__device__ __forceinline__ void store_vectors(uint8_t* to, const Words<kCount>& own) {
  if constexpr (kCount == 3) {
    const int place = threadIdx.x % 4;
    uint32_t with_next[6] = {own[0], own[1], own[2]};
    CUDAFX_UNROLL
    for (int i = 0; i < 3; ++i) with_next[3 + i] = __shfl_down_sync(kFullMask, own[i], 1);
    Words<4> vector;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i)
      vector[i] = place == 0 ? with_next[i] : place == 1 ? with_next[i + 1] : with_next[i + 2];
    if (place < 3) *reinterpret_cast<Words<4>*>(to + 4 * place) = vector;
  } else {
    *reinterpret_cast<Words<kCount>*>(to) = own;
  }
}

// A warp's 16 rows after the horizontal filter. Each fragment is two B operands, of 8 columns each.
template <class Traits>
struct StripSlab {
  uint2 operands[Traits::kFragments][2];
};

template <class Traits>
__device__ __forceinline__ StripSlab<Traits> filter_horizontally(
    const StripTile<Traits>& tile, const StripWeights<Traits>& weights, const Plane& plane,
    const SampleCoding& coding) {
  constexpr int kBytes = Traits::kTexelBytes;
  const int lane = threadIdx.x % kWarpSize;
  const int first = Traits::kHaloBytes + threadIdx.x / kWarpSize * Traits::kWarpBytes +
                    (4 * (lane % 4) - Traits::kRadius) * kBytes;
  constexpr float kStart = -Traits::kSlabBias;
  float4 sums[Traits::kFragments][2];  // for the upper 8 rows and the lower
  CUDAFX_UNROLL
  for (auto& fragment : sums) fragment[0] = fragment[1] = {kStart, kStart, kStart, kStart};

  // Each 16 input texels are unpacked once, for all the warp's columns whose filters cover them.
  CUDAFX_UNROLL
  for (int input = 0; input < Traits::kWarpColumns + Traits::kChunks - 1; ++input) {
    CUDAFX_UNROLL
    for (int lower = 0; lower < 2; ++lower) {
      const uint8_t* texels = &tile.rows[8 * lower + lane / 4][first + 16 * input * kBytes];
      uint2 operands[kBytes];
      unpack_texels<Traits>(*reinterpret_cast<const Words<kBytes>*>(texels), plane, coding,
                            operands);
      CUDAFX_UNROLL
      for (int f = 0; f < Traits::kFragments; ++f) {
        const int chunk = input - f / kBytes;
        if (chunk < 0 || chunk >= Traits::kChunks) continue;
        weights.mma(kHorizontalFilter + f % Traits::kHorizontalFilters, chunk, operands[f % kBytes],
                    sums[f][lower]);
      }
    }
  }

  const auto to_fp16 = [](float a, float b) { return bits_of(__floats2half2_rn(a, b)); };
  StripSlab<Traits> slab;
  CUDAFX_UNROLL
  for (int f = 0; f < Traits::kFragments; ++f) {
    const auto& [upper, lower] = sums[f];
    slab.operands[f][0] = {to_fp16(upper.x, upper.y), to_fp16(lower.x, lower.y)};
    slab.operands[f][1] = {to_fp16(upper.z, upper.w), to_fp16(lower.z, lower.w)};
  }
  return slab;
}

// Makes the warp's 16 output rows from `top` on, and stores them.
template <class Traits>
__device__ __forceinline__ void filter_vertically(const StripSlab<Traits> (&slabs)[Traits::kChunks],
                                                  const StripWeights<Traits>& weights,
                                                  const StripPlane& plane,
                                                  const SampleCoding& coding, int top) {
  constexpr int kBytes = Traits::kTexelBytes;
  float4 sums[Traits::kFragments][2] = {};  // for a lane's first two texels and its last two
  CUDAFX_UNROLL
  for (int chunk = 0; chunk < Traits::kChunks; ++chunk) {
    CUDAFX_UNROLL
    for (int f = 0; f < Traits::kFragments; ++f) {
      weights.mma(kVerticalFilter, chunk, slabs[chunk].operands[f][0], sums[f][0]);
      weights.mma(kVerticalFilter, chunk, slabs[chunk].operands[f][1], sums[f][1]);
    }
  }

  // The epilogue. In each column, a lane has four texels of row y and four of row y + 8.
  const int lane = threadIdx.x % kWarpSize;
  const int first = blockIdx.x * Traits::kBlockBytes +
                    threadIdx.x / kWarpSize * Traits::kWarpBytes + 4 * (lane % 4) * kBytes;
  const Plane& out = plane.out;
  const int y = top + lane / 4;
  const int bytes_left = Traits::row_bytes(out) - first;
  uint8_t* const to = out.row(y) + first;
  const auto for_each_vector = [&](const auto& store) {
    CUDAFX_UNROLL
    for (int vector = 0; vector < 2 * Traits::kWarpColumns; ++vector) {
      const int lower = vector / Traits::kWarpColumns;
      const int column = vector % Traits::kWarpColumns;
      float values[4 * kBytes];
      CUDAFX_UNROLL
      for (int i = 0; i < 4 * kBytes; ++i) {
        const int texel = i / kBytes;
        const float4& sum = sums[column * kBytes + i % kBytes][texel / 2];
        values[i] = texel % 2 == 0 ? (lower == 0 ? sum.x : sum.z) : (lower == 0 ? sum.y : sum.w);
      }
      store(8 * lower, 16 * column * kBytes, pack_texels<Traits>(values, coding));
    }
  };
  const int warp_end = first - 4 * (lane % 4) * kBytes + Traits::kWarpBytes;
  if (plane.is_aligned && warp_end <= Traits::row_bytes(out) && top + 16 <= out.height) {
    return for_each_vector([&](int row, int offset, const Words<kBytes>& words) {
      store_vectors(to + row * out.stride + offset, words);
    });
  }
  for_each_vector([&](int row, int offset, const Words<kBytes>& words) {
    if (y + row < out.height && bytes_left > offset)
      store_unaligned_words(to + row * out.stride + offset, words, bytes_left - offset);
  });
}

// The block's shared memory.
template <class Traits>
struct StripStorage {
  StripTile<Traits> tiles[Traits::kStages];  // one is being filtered while the others load
  StripWeights<Traits> weights;
};

template <class Traits>
__device__ __forceinline__ void blur_strip(const StripParams& params, const StripPlane& plane) {
  constexpr int kStages = Traits::kStages;
  constexpr int kChunks = Traits::kChunks;
  StripTile<Traits>* const tiles = dynamic_shared<StripStorage<Traits>>()->tiles;
  StripWeights<Traits>& weights = dynamic_shared<StripStorage<Traits>>()->weights;

  // The grid is sized for the largest plane.
  const int top = blockIdx.y * plane.steps_per_strip * 16;
  if (top >= plane.in.height || int(blockIdx.x) * Traits::kBlockBytes >= plane.in.row_bytes())
    return;
  // The first kChunks - 1 steps only fill the window of slabs.
  const int steps = min(plane.steps_per_strip, ceil_div(plane.in.height - top, 16)) + kChunks - 1;
  const auto prefetch = [&](int step, StripTile<Traits>& tile) {
    if (step < steps)
      tile.start_loading(plane.in, plane.is_aligned, top - Traits::kRadius + 16 * step);
    cp_async_commit_group();
  };

  // The prologue. The weights need no global memory, and so overlap the previous kernel.
  weights.build(plane);
  grid_dependency_sync();
  for (int step = 0; step < kStages - 1; ++step) prefetch(step, tiles[step]);

  StripSlab<Traits> slabs[kChunks] = {};  // the oldest first
  int stage = kStages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    // After the barrier this step's tile has arrived, and the last step's is free to be refilled.
    cp_async_wait_group<kStages - 2>();
    __syncthreads();
    prefetch(step + kStages - 1, tiles[stage]);
    stage = stage + 1 < kStages ? stage + 1 : 0;
    StripTile<Traits>& tile = tiles[stage];
    tile.replicate_borders(plane);

    CUDAFX_UNROLL
    for (int i = 0; i + 1 < kChunks; ++i) slabs[i] = slabs[i + 1];
    slabs[kChunks - 1] = filter_horizontally(tile, weights, plane.in, params.coding);
    if (const int output_step = step - (kChunks - 1); output_step >= 0)
      filter_vertically(slabs, weights, plane, params.coding, top + 16 * output_step);
  }
}

// Both parameters are StripTraits. `ChromaTraits` is for the plane of U and V pairs of a
// semi-planar format, which is told from the others by the size of its texels.
template <class Traits, class ChromaTraits>
__global__ void __launch_bounds__(kStripThreads, tuning::strip_min_blocks(Traits::kChunks))
    blur_strips(const __grid_constant__ StripParams params) {
  const StripPlane& plane = params.planes[blockIdx.z];
  if (std::is_same_v<Traits, ChromaTraits> || plane.in.texel_bytes == Traits::kTexelBytes)
    return blur_strip<Traits>(params, plane);
  blur_strip<ChromaTraits>(params, plane);
}

}  // namespace cudafx::detail::blur
