// Short Gaussians on the tensor cores.
//
// Each pass is a product with a banded matrix of weights. A warp owns 64 bytes of every row and
// walks down 16 rows a step. The horizontal pass leaves its result in exactly the registers where
// the vertical pass wants its operand, so nothing passes through memory between the two.
//
// A band is cut into chunks of 16x16: with kChunks of them it reaches 8 * (kChunks - 1) texels to
// each side. Every byte of a texel is a channel of its own, even the halves of a 16-bit sample:
// the blur is linear, and half precision holds a byte exactly.
#pragma once

#include "blur/direct.h"
#include "core/fragment.cuh"
#include "core/words.cuh"

namespace cudafx::strips {

inline constexpr int kMaxChunks = 5;
inline constexpr int kMaxReach = 8 * (kMaxChunks - 1);
inline constexpr int kWarps = 8;  // a tile is loaded by sixteen threads a row
inline constexpr int kThreads = kWarps * kWarpSize;

inline constexpr int kDown =
    0;  // the other tables are across: one, or one for each byte of packed 4:2:2

// One plane, or one field or eye of it.
struct Part {
  Plane in;
  Plane out;
  bool is_aligned;  // both planes, to 16 bytes
  int steps_per_block;
  Interleaving interleaving;
  float taps[3][kMaxReach + 1];  // zero beyond the radius
};

// A layer of the grid for each part.
struct DirectBlur {
  Part parts[kMaxPlanes];
  Samples samples;
};

enum class Order : uint8_t { Plain, AlphaFirst, Interleaved };

template <int kTexelBytes, SampleKind kSampleKind, int kChunkCount, Order kByteOrder = Order::Plain>
struct Shape {
  static constexpr int kBytes = kTexelBytes;
  static constexpr SampleKind kKind = kSampleKind;
  static constexpr int kChunks = kChunkCount;
  static constexpr int kReach = 8 * (kChunks - 1);
  static constexpr bool kRotated = kByteOrder == Order::AlphaFirst;
  static constexpr bool kInterleaved = kByteOrder == Order::Interleaved;
  static constexpr int kTablesAcross = kInterleaved ? 2 : 1;

  static constexpr int bytes_in_row(const Plane& plane) {
    return kInterleaved ? (plane.row_bytes() + 2) & ~3 : plane.row_bytes();
  }

  static constexpr int kGroups = 4 / kBytes;  // of 16 texels, in a warp
  static constexpr int kChannels = kGroups * kBytes;
  static constexpr int kWarpBytes = 16 * kChannels;
  static constexpr int kBlockBytes = kWarps * kWarpBytes;
  static constexpr int kHaloBytes = round_up(kReach * kBytes, 16);
  static constexpr int kRowBytes = kBlockBytes + 2 * kHaloBytes;
  // Rows lie one group apart in the banks, so that reading a chunk has no conflict.
  static constexpr int kPitch = round_up(kRowBytes - 16 * kBytes, 128) + 16 * kBytes;

  // One half can't hold a weight well enough for deep samples, so a second holds what it missed.
  static constexpr int kWeightParts = kKind == SampleKind::Shorts ? 2 : 1;
  // Tiles in shared memory: one in use and the others on their way.
  static constexpr int kStages = kChunks == kMaxChunks ? 2 : 3;
};

constexpr int resident_blocks(int chunks) {
  return chunks == 2 ? 3 : 2;
}

// Plain bytes enter as subnormal halves (byte * 2^-24), which takes no arithmetic, and each pass
// scales by 2^12. They are centred on zero between the passes, where half precision is finest.
// Deep samples first move to the top of their 16 bits.
// Weighted pixels enter as 32 * alpha and colour * alpha / 32, and each pass scales by 4.
template <SampleKind kKind>
constexpr float kPassScale = kKind == SampleKind::Weighted ? 4 : 0x1p12F;
template <SampleKind kKind>
constexpr float kCentre = kKind == SampleKind::Weighted ? 0 : 128 * 0x1p-12F;

template <class S>
struct Weights {
  uint4 fragments[1 + S::kTablesAcross][S::kChunks][S::kWeightParts][kWarpSize];

  // An mma gives a thread positions 2t, 2t+1, 2t+8 and 2t+9. Across, the weights are permuted so
  // that these stand for four texels side by side, which one access loads or stores.
  static __device__ int position(int axis, int index) {
    return axis != kDown ? index % 8 / 2 * 4 + index / 8 * 2 + index % 2 : index;
  }

  __device__ void build(const Part& job) {
    for (int i = threadIdx.x; i < (1 + S::kTablesAcross) * S::kChunks * kWarpSize * 4;
         i += kThreads) {
      const int word = i % 4;
      const int lane = i / 4 % kWarpSize;
      const int chunk = i / (4 * kWarpSize) % S::kChunks;
      const int axis = i / (4 * kWarpSize * S::kChunks);
      const int output = position(axis, lane / 4 + 8 * (word % 2));
      const int input = position(axis, 2 * (lane % 4) + 8 * (word / 2)) + 16 * chunk - S::kReach;
      const auto tap = [&](int at) {
        const int distance = abs(at - output);
        return distance <= S::kReach ? job.taps[axis][distance] * kPassScale<S::kKind> : 0;
      };
      float2 rest{tap(input), tap(input + 1)};
      for (int part = 0; part < S::kWeightParts; ++part) {
        const __half2 pair = __floats2half2_rn(rest.x, rest.y);
        reinterpret_cast<uint32_t*>(&fragments[axis][chunk][part][lane])[word] = bits_of(pair);
        rest = {rest.x - __low2float(pair), rest.y - __high2float(pair)};
      }
    }
  }

  __device__ __forceinline__ void apply(int axis, int chunk, uint2 operand, float4& sum) const {
    CUDAFX_UNROLL
    for (int part = 0; part < S::kWeightParts; ++part) {
      mma_m16n8k16(sum, fragments[axis][chunk][part][threadIdx.x % kWarpSize], operand);
    }
  }
};

// Sixteen rows of the block's columns and their halo.
template <class S>
struct Tile {
  alignas(16) uint8_t rows[16][S::kPitch];

  static __device__ int first_byte() { return int(blockIdx.x) * S::kBlockBytes - S::kHaloBytes; }

  static __device__ bool is_inside(const Plane& in) {
    return blockIdx.x > 0 && first_byte() + S::kRowBytes <= in.row_bytes();
  }

  __device__ __forceinline__ void start_loading(const Plane& in, bool is_aligned, int top) {
    const int r = threadIdx.x / 16;
    const int first = 16 * (threadIdx.x % 16);
    const int offset = first_byte() + first;
    const uint8_t* from = in.row(clamp(top + r, 0, in.height - 1)) + offset;
    const auto is_wanted = [&](int column) {
      return first + column < S::kRowBytes &&
             static_cast<unsigned>(offset + column) < S::bytes_in_row(in);
    };
    const auto to = [&](int column) {
      return reinterpret_cast<Words<4>*>(&rows[r][first + column]);
    };
    if (is_aligned) {
      CUDAFX_UNROLL
      for (int column = 0; column < S::kRowBytes; column += 256) {
        if (is_wanted(column)) cp_async(to(column), from + column);
      }
      return;
    }
#pragma unroll 1
    for (int column = 0; column < S::kRowBytes; column += 256) {
      if (is_wanted(column))
        *to(column) = load_unaligned_words<4>(from + column, S::bytes_in_row(in) - offset - column);
    }
  }

  // Done after arrival, so that the blocks at the picture's sides keep their loads asynchronous.
  __device__ __forceinline__ void repeat_borders(const Part& part) {
    if (is_inside(part.in)) return;
    struct alignas(S::kBytes == 3 ? 1 : S::kBytes) Texel {
      uint8_t bytes[S::kBytes];
    };
    constexpr int kOwn = S::kBlockBytes / S::kBytes;
    const int left = blockIdx.x * kOwn;
    const int width = part.in.width;
    Texel* texels = reinterpret_cast<Texel*>(&rows[threadIdx.x / 16][S::kHaloBytes]) - left;
    const auto repeat = [&](int x, int outermost) {
      if constexpr (S::kInterleaved) {
        CUDAFX_UNROLL
        for (int byte = 0; byte < 2; ++byte) {
          const int source = part.interleaving.nearest(x, byte, width);
          if (source != x) texels[x].bytes[byte] = texels[source].bytes[byte];
        }
      } else {
        texels[x] = texels[outermost];
      }
    };
    CUDAFX_UNROLL
    for (int first = 0; first < S::kReach + S::kInterleaved; first += 16) {
      const int away = first + threadIdx.x % 16;
      if (left == 0 && away < S::kReach) repeat(-1 - away, 0);
      if (width + away < left + kOwn + S::kReach) repeat(width + away, width - 1);
    }
    __syncthreads();
  }
};

// Four texels, as an mma operand for each channel: every byte goes to the low end of a half.
template <class S>
__device__ __forceinline__ void to_operands(Words<S::kBytes> texels, const Samples& samples,
                                            uint2 (&operands)[S::kBytes]) {
  if constexpr (S::kKind == SampleKind::Shorts) {
    CUDAFX_UNROLL
    for (uint32_t& word : texels.word)
      word = (word >> samples.shift & samples.peak * 0x10001U) << (__clz(samples.peak) - 16);
  }
  const auto channel_of_pair = [&](int c, int pair, uint32_t high_byte) {
    const int a = 2 * pair * S::kBytes + c;
    const int b = a + S::kBytes;
    if (a / 4 == b / 4) return __byte_perm(texels[a / 4], high_byte, 0x4040 | a % 4 | b % 4 << 8);
    if (S::kBytes == 3)
      return __byte_perm(texels[a / 4], texels[b / 4], a % 4 | (b % 4 + 4) << 8) & 0x00FF00FF;
    // Two channels share this first permutation, which also brings alpha to the last channel.
    const uint32_t two_channels =
        c < 2 ? (S::kRotated ? 0x6521 : 0x5410) : (S::kRotated ? 0x4703 : 0x7632);
    return __byte_perm(__byte_perm(texels[a / 4], texels[b / 4], two_channels), high_byte,
                       c % 2 == 0 ? 0x4240 : 0x4341);
  };
  CUDAFX_UNROLL
  for (int c = 0; c < S::kBytes; ++c) {
    const auto operand = [&](int pair) {
      if constexpr (S::kKind == SampleKind::Weighted) {
        // 0x3C above a byte is 1 + byte / 1024, so one fused operation unpacks and multiplies.
        const auto times = [&](int channel, __half2 factor) {
          return __hfma2(pair_of(channel_of_pair(channel, pair, 0x3C)), factor, __hneg2(factor));
        };
        const __half2 alpha =
            __hmax2(times(3, __float2half2_rn(32768)), __float2half2_rn(32 * kAlphaEpsilon));
        return bits_of(c == 3 ? alpha : times(c, alpha));
      } else {
        return channel_of_pair(c, pair, 0);
      }
    };
    operands[c] = {operand(0), operand(1)};
  }
}

// Four texels from their blurred channels, `sums[texel * kBytes + channel]`.
template <class S>
__device__ __forceinline__ Words<S::kBytes> to_texels(const float (&sums)[4 * S::kBytes],
                                                      const Samples& samples) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  Words<S::kBytes> words;
  CUDAFX_UNROLL
  for (int i = 0; i < S::kBytes; ++i) {
    const float* sum = sums + 4 * i;
    if constexpr (S::kKind == SampleKind::Weighted) {
      const float unweigh = __fdividef(1024, sum[3]);
      const auto colour = [&](int c) { return __float_as_uint(fmaf(sum[c], unweigh, kRounder)); };
      const uint32_t pixel = pack_bytes(colour(0), colour(1), colour(2),
                                        __float_as_uint(fmaf(sum[3], 1.0F / 512, kRounder)));
      words[i] = S::kRotated ? __funnelshift_l(pixel, pixel, 8) : pixel;
    } else if constexpr (S::kKind == SampleKind::Shorts) {
      const auto sample = [&](int low) {
        const float value =
            (256 * sum[low + 1] + sum[low] + 128 * 257) * ((samples.peak + 1) * 0x1p-16F);
        return __float_as_uint(clamp<float>(value, 0, samples.peak) + kRounder);
      };
      words[i] = pack_shorts(sample(0), sample(2)) << samples.shift;
    } else {
      const auto sample = [&](int c) { return __float_as_uint(sum[c] + (kRounder + 128)); };
      words[i] = pack_bytes(sample(0), sample(1), sample(2), sample(3));
    }
  }
  return words;
}

// Four lanes store side by side. Twelve bytes each would take three narrow stores, so then three
// lanes take sixteen.
template <int kCount>
__device__ __forceinline__ void store_together(uint8_t* to, const Words<kCount>& own) {
  if constexpr (kCount == 3) {
    const int place = threadIdx.x % 4;
    uint32_t both[6] = {own[0], own[1], own[2]};
    CUDAFX_UNROLL
    for (int i = 0; i < 3; ++i) both[3 + i] = __shfl_down_sync(kFullMask, own[i], 1);
    Words<4> wide;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i)
      wide[i] = place == 0 ? both[i] : place == 1 ? both[i + 1] : both[i + 2];
    if (place < 3) *reinterpret_cast<Words<4>*>(to + 4 * place) = wide;
  } else {
    *reinterpret_cast<Words<kCount>*>(to) = own;
  }
}

// A warp's 16 rows between the passes: for each channel, the operands of its two halves across.
template <class S>
struct Slab {
  uint2 operands[S::kChannels][2];
};

template <class S>
__device__ __forceinline__ Slab<S> blur_across(const Tile<S>& tile, const Weights<S>& weights,
                                               const Samples& samples) {
  const int lane = threadIdx.x % kWarpSize;
  const int first = S::kHaloBytes + threadIdx.x / kWarpSize * S::kWarpBytes +
                    (4 * (lane % 4) - S::kReach) * S::kBytes;
  constexpr float kStart = -kCentre<S::kKind>;
  float4 sums[S::kChannels][2];
  CUDAFX_UNROLL
  for (auto& channel : sums) channel[0] = channel[1] = {kStart, kStart, kStart, kStart};

  CUDAFX_UNROLL
  for (int source = 0; source < S::kGroups + S::kChunks - 1; ++source) {
    CUDAFX_UNROLL
    for (int half = 0; half < 2; ++half) {
      const uint8_t* texels = &tile.rows[8 * half + lane / 4][first + 16 * source * S::kBytes];
      uint2 operands[S::kBytes];
      to_operands<S>(*reinterpret_cast<const Words<S::kBytes>*>(texels), samples, operands);
      CUDAFX_UNROLL
      for (int c = 0; c < S::kChannels; ++c) {
        const int chunk = source - c / S::kBytes;
        if (chunk < 0 || chunk >= S::kChunks) continue;
        weights.apply(1 + c % S::kTablesAcross, chunk, operands[c % S::kBytes], sums[c][half]);
      }
    }
  }

  const auto narrow = [](float a, float b) { return bits_of(__floats2half2_rn(a, b)); };
  Slab<S> slab;
  CUDAFX_UNROLL
  for (int c = 0; c < S::kChannels; ++c) {
    const auto& [upper, lower] = sums[c];
    slab.operands[c][0] = {narrow(upper.x, upper.y), narrow(lower.x, lower.y)};
    slab.operands[c][1] = {narrow(upper.z, upper.w), narrow(lower.z, lower.w)};
  }
  return slab;
}

template <class S>
__device__ __forceinline__ void blur_down(const Slab<S> (&slabs)[S::kChunks],
                                          const Weights<S>& weights, const Part& part,
                                          const Samples& coding, int top) {
  float4 sums[S::kChannels][2] = {};
  CUDAFX_UNROLL
  for (int chunk = 0; chunk < S::kChunks; ++chunk) {
    CUDAFX_UNROLL
    for (int c = 0; c < S::kChannels; ++c) {
      weights.apply(kDown, chunk, slabs[chunk].operands[c][0], sums[c][0]);
      weights.apply(kDown, chunk, slabs[chunk].operands[c][1], sums[c][1]);
    }
  }

  const int lane = threadIdx.x % kWarpSize;
  const int first = blockIdx.x * S::kBlockBytes + threadIdx.x / kWarpSize * S::kWarpBytes +
                    4 * (lane % 4) * S::kBytes;
  const Plane& out = part.out;
  const int y = top + lane / 4;
  const int valid = S::bytes_in_row(out) - first;
  uint8_t* const to = out.row(y) + first;
  const auto for_each_piece = [&](const auto& store) {
    CUDAFX_UNROLL
    for (int piece = 0; piece < 2 * S::kGroups; ++piece) {
      const int half = piece / S::kGroups;
      const int group = piece % S::kGroups;
      float samples[4 * S::kBytes];
      CUDAFX_UNROLL
      for (int i = 0; i < 4 * S::kBytes; ++i) {
        const int texel = i / S::kBytes;
        const float4& sum = sums[group * S::kBytes + i % S::kBytes][texel / 2];
        samples[i] = texel % 2 == 0 ? (half == 0 ? sum.x : sum.z) : (half == 0 ? sum.y : sum.w);
      }
      store(8 * half, 16 * group * S::kBytes, to_texels<S>(samples, coding));
    }
  };
  const int warps_end = first - 4 * (lane % 4) * S::kBytes + S::kWarpBytes;
  if (part.is_aligned && warps_end <= S::bytes_in_row(out) && top + 16 <= out.height) {
    return for_each_piece([&](int row, int offset, const Words<S::kBytes>& words) {
      store_together(to + row * out.stride + offset, words);
    });
  }
  for_each_piece([&](int row, int offset, const Words<S::kBytes>& words) {
    if (y + row < out.height && valid > offset)
      store_unaligned_words(to + row * out.stride + offset, words, valid - offset);
  });
}

template <class S>
struct Space {
  Tile<S> tiles[S::kStages];
  Weights<S> weights;
};

template <class S>
__device__ __forceinline__ void blur_strip(const DirectBlur& job, const Part& part) {
  constexpr int kStages = S::kStages;
  Tile<S>* const tiles = dynamic_shared<Space<S>>()->tiles;
  Weights<S>& weights = dynamic_shared<Space<S>>()->weights;

  const int top = blockIdx.y * part.steps_per_block * 16;
  if (top >= part.in.height || int(blockIdx.x) * S::kBlockBytes >= part.in.row_bytes()) return;
  const int steps = min(part.steps_per_block, ceil_div(part.in.height - top, 16)) + S::kChunks - 1;
  const auto prefetch = [&](int step, Tile<S>& tile) {
    if (step < steps) tile.start_loading(part.in, part.is_aligned, top - S::kReach + 16 * step);
    cp_async_commit_group();
  };

  weights.build(part);
  grid_dependency_sync();
  for (int step = 0; step < kStages - 1; ++step) prefetch(step, tiles[step]);

  Slab<S> slabs[S::kChunks] = {};
  int stage = kStages - 1;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    cp_async_wait_group<kStages - 2>();
    __syncthreads();
    prefetch(step + kStages - 1, tiles[stage]);
    stage = stage + 1 < kStages ? stage + 1 : 0;
    Tile<S>& tile = tiles[stage];
    tile.repeat_borders(part);

    CUDAFX_UNROLL
    for (int i = 0; i + 1 < S::kChunks; ++i) slabs[i] = slabs[i + 1];
    slabs[S::kChunks - 1] = blur_across(tile, weights, job.samples);
    if (const int ready = step - (S::kChunks - 1); ready >= 0) {
      blur_down(slabs, weights, part, job.samples, top + 16 * ready);
    }
  }
}

// `Pairs` is for a plane of U and V, if the format can have one.
template <class S, class Pairs>
__global__ void __launch_bounds__(kThreads, resident_blocks(S::kChunks))
    blur_strips(const __grid_constant__ DirectBlur job) {
  const Part& part = job.parts[blockIdx.z];
  if (std::is_same_v<S, Pairs> || part.in.texel_bytes == S::kBytes) return blur_strip<S>(job, part);
  blur_strip<Pairs>(job, part);
}

}  // namespace cudafx::strips
