// Short Gaussians on the tensor cores.
//
// Each pass is a product with a banded matrix of weights. A warp owns 64 bytes of every row and
// walks down 16 rows a step. The horizontal pass leaves its result in exactly the registers where
// the vertical pass wants its operand, so nothing passes through memory between the two.
//
// A band is cut into chunks of 16x16: with kChunks of them it reaches 8 * (kChunks - 1) texels to
// each side. Every byte of a texel is a channel of its own, even the halves of a 16-bit sample:
// the blur is linear, and half precision holds a byte exactly.

#include <cuda_fp16.h>

#include <algorithm>

#include "blur/gaussian.h"
#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx {
namespace {

constexpr int kMaxChunks = 5;
constexpr int kMaxReach = 8 * (kMaxChunks - 1);
constexpr int kWarps = 8;  // a tile is loaded by sixteen threads a row
constexpr int kThreads = kWarps * kWarpSize;

struct DirectBlur {
  Plane in;
  Plane out;
  Samples samples;
  int steps_per_block;
  float taps[2][kMaxReach + 1];  // across and down, zero beyond the radius
};

template <int kTexelBytes, SampleKind kSampleKind, int kChunkCount>
struct Shape {
  static constexpr int kBytes = kTexelBytes;
  static constexpr SampleKind kKind = kSampleKind;
  static constexpr int kChunks = kChunkCount;
  static constexpr int kReach = 8 * (kChunks - 1);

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
  static constexpr int kBlocksPerMultiprocessor = kChunks == 2 ? 3 : 2;
};

__device__ __forceinline__ uint32_t bits_of(__half2 pair) {
  return *reinterpret_cast<const uint32_t*>(&pair);
}

__device__ __forceinline__ __half2 halves_of(uint32_t bits) {
  return *reinterpret_cast<const __half2*>(&bits);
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
  uint4 fragments[2][S::kChunks][S::kWeightParts][kWarpSize];

  // An mma gives a thread positions 2t, 2t+1, 2t+8 and 2t+9. Across, the weights are permuted so
  // that these stand for four texels side by side, which one access loads or stores.
  static __device__ int position(int axis, int index) {
    return axis == 0 ? index % 8 / 2 * 4 + index / 8 * 2 + index % 2 : index;
  }

  __device__ void build(const DirectBlur& job) {
    for (int i = threadIdx.x; i < 2 * S::kChunks * kWarpSize * 4; i += kThreads) {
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
      multiply_add(sum, fragments[axis][chunk][part][threadIdx.x % kWarpSize], operand);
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

  __device__ __forceinline__ void start_loading(const Plane& in, int top) {
    const int r = threadIdx.x / 16;
    const int first = 16 * (threadIdx.x % 16);
    const uint8_t* row = in.row(clamp(top + r, 0, in.height - 1));
    if (is_inside(in) && misalignment(row, 16) == 0) {
      const uint8_t* from = row + (first_byte() + first);
      CUDAFX_UNROLL
      for (int column = 0; column < S::kRowBytes; column += 256) {
        if (first + column < S::kRowBytes)
          start_copy(reinterpret_cast<uint4*>(&rows[r][first + column]), from + column, 16);
      }
      return;
    }
#pragma unroll 1
    for (int column = first; column < S::kRowBytes; column += 256) {
      const int offset = first_byte() + column;
      const int valid = offset < 0 ? 0 : clamp(in.row_bytes() - offset, 0, 16);
      const uint8_t* from = row + (valid > 0 ? offset : 0);
      if (misalignment(row, 16) == 0) {
        start_copy(reinterpret_cast<uint4*>(&rows[r][column]), from, valid);
      } else {
        *reinterpret_cast<Words<4>*>(&rows[r][column]) = load_awkward_words<4>(from, valid);
      }
    }
  }

  // Done after arrival, so that the blocks at the picture's sides keep their loads asynchronous.
  __device__ __forceinline__ void repeat_borders(const Plane& in) {
    if (is_inside(in)) return;
    struct alignas(S::kBytes == 3 ? 1 : S::kBytes) Texel {
      uint8_t bytes[S::kBytes];
    };
    Texel* texels = reinterpret_cast<Texel*>(&rows[threadIdx.x / 16][S::kHaloBytes]);
    constexpr int kOwn = S::kBlockBytes / S::kBytes;
    const int end = in.width - blockIdx.x * kOwn;
    CUDAFX_UNROLL
    for (int first = 0; first < S::kReach; first += 16) {
      const int away = first + threadIdx.x % 16;
      if (away >= S::kReach) break;
      if (blockIdx.x == 0) texels[-1 - away] = texels[0];
      if (end + away < kOwn + S::kReach) texels[end + away] = texels[end - 1];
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
    const bool rotated = S::kKind == SampleKind::Weighted && samples.alpha_rotation != 0;
    const uint32_t two_channels = c < 2 ? (rotated ? 0x6521 : 0x5410) : (rotated ? 0x4703 : 0x7632);
    return __byte_perm(__byte_perm(texels[a / 4], texels[b / 4], two_channels), high_byte,
                       c % 2 == 0 ? 0x4240 : 0x4341);
  };
  CUDAFX_UNROLL
  for (int c = 0; c < S::kBytes; ++c) {
    const auto operand = [&](int pair) {
      if constexpr (S::kKind == SampleKind::Weighted) {
        // 0x3C above a byte is 1 + byte / 1024, so one fused operation unpacks and multiplies.
        const auto times = [&](int channel, __half2 factor) {
          return __hfma2(halves_of(channel_of_pair(channel, pair, 0x3C)), factor, __hneg2(factor));
        };
        const __half2 alpha =
            __hmax2(times(3, __float2half2_rn(32768)), __float2half2_rn(32 * kWeightOfTransparent));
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
      words[i] = __funnelshift_l(pixel, pixel, samples.alpha_rotation);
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
        weights.apply(0, chunk, operands[c % S::kBytes], sums[c][half]);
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
                                          const Weights<S>& weights, const DirectBlur& job,
                                          int top) {
  float4 sums[S::kChannels][2] = {};
  CUDAFX_UNROLL
  for (int chunk = 0; chunk < S::kChunks; ++chunk) {
    CUDAFX_UNROLL
    for (int c = 0; c < S::kChannels; ++c) {
      weights.apply(1, chunk, slabs[chunk].operands[c][0], sums[c][0]);
      weights.apply(1, chunk, slabs[chunk].operands[c][1], sums[c][1]);
    }
  }

  const int lane = threadIdx.x % kWarpSize;
  const int first = blockIdx.x * S::kBlockBytes + threadIdx.x / kWarpSize * S::kWarpBytes +
                    4 * (lane % 4) * S::kBytes;
  CUDAFX_UNROLL
  for (int half = 0; half < 2; ++half) {
    const int y = top + 8 * half + lane / 4;
    CUDAFX_UNROLL
    for (int group = 0; group < S::kGroups; ++group) {
      float samples[4 * S::kBytes];
      CUDAFX_UNROLL
      for (int i = 0; i < 4 * S::kBytes; ++i) {
        const int texel = i / S::kBytes;
        const float4& sum = sums[group * S::kBytes + i % S::kBytes][texel / 2];
        samples[i] = texel % 2 == 0 ? (half == 0 ? sum.x : sum.z) : (half == 0 ? sum.y : sum.w);
      }
      const int offset = first + 16 * group * S::kBytes;
      const int valid = job.out.row_bytes() - offset;
      if (y < job.out.height && valid > 0) {
        store_words(job.out.row(y) + offset, to_texels<S>(samples, job.samples), valid);
      }
    }
  }
}

template <class S>
__global__ void __launch_bounds__(kThreads, S::kBlocksPerMultiprocessor)
    blur_strips(const __grid_constant__ DirectBlur job) {
  constexpr int kStages = S::kStages;
  __shared__ Tile<S> tiles[kStages];
  __shared__ Weights<S> weights;

  const int top = blockIdx.y * job.steps_per_block * 16;
  const int steps =
      lesser(job.steps_per_block, ceil_div(job.out.height - top, 16)) + S::kChunks - 1;
  const auto prefetch = [&](int step) {
    if (step < steps) tiles[step % kStages].start_loading(job.in, top - S::kReach + 16 * step);
    close_copy_group();
  };

  weights.build(job);
  await_stream();
  for (int step = 0; step < kStages - 1; ++step) prefetch(step);

  Slab<S> slabs[S::kChunks] = {};
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    await_copy_groups<kStages - 2>();
    __syncthreads();
    prefetch(step + kStages - 1);
    Tile<S>& tile = tiles[step % kStages];
    tile.repeat_borders(job.in);

    CUDAFX_UNROLL
    for (int i = 0; i + 1 < S::kChunks; ++i) slabs[i] = slabs[i + 1];
    slabs[S::kChunks - 1] = blur_across(tile, weights, job.samples);
    if (const int ready = step - (S::kChunks - 1); ready >= 0) {
      blur_down(slabs, weights, job, top + 16 * ready);
    }
  }
}

// Strips as tall as still fills the chip in one wave: each repeats the halo above and below it.
template <class S>
void launch_strips(Gpu& gpu, DirectBlur job) {
  const int columns = ceil_div(job.in.row_bytes(), S::kBlockBytes);
  const int strips = greater(1, gpu.multiprocessors() * S::kBlocksPerMultiprocessor / columns);
  const int steps = ceil_div(job.in.height, 16);
  job.steps_per_block = ceil_div(steps, strips);
  launch(gpu, blur_strips<S>, {dim3(columns, ceil_div(steps, job.steps_per_block)), kThreads}, job);
}

template <int kBytes, SampleKind kKind>
void launch_for_radius(Gpu& gpu, const DirectBlur& job, int radius) {
  if (radius <= 8) return launch_strips<Shape<kBytes, kKind, 2>>(gpu, job);
  if (radius <= 16) return launch_strips<Shape<kBytes, kKind, 3>>(gpu, job);
  launch_strips<Shape<kBytes, kKind, kMaxChunks>>(gpu, job);
}

auto launcher_for(SampleKind kind, int texel_bytes) {
  using enum SampleKind;
  if (kind == Weighted) return launch_for_radius<4, Weighted>;
  if (kind == Shorts) {
    return texel_bytes == 2 ? launch_for_radius<2, Shorts> : launch_for_radius<4, Shorts>;
  }
  return std::array{launch_for_radius<1, Bytes>, launch_for_radius<2, Bytes>,
                    launch_for_radius<3, Bytes>, launch_for_radius<4, Bytes>}[texel_bytes - 1];
}

}  // namespace

bool try_direct_blur(Gpu& gpu, const PlaneBlur& plane) {
  const int radius = greater(plane.x.radius, plane.y.radius);
  if (radius > kMaxReach) return false;
  const TraceScope trace(gpu, "direct blur on tensor cores");
  DirectBlur job{plane.in, plane.out, plane.samples, 0, {}};
  std::ranges::copy(plane.x.taps(), job.taps[0]);
  std::ranges::copy(plane.y.taps(), job.taps[1]);
  launcher_for(plane.samples.kind, plane.in.texel_bytes)(gpu, job, radius);
  return true;
}

}  // namespace cudafx
