// Halves both sides of all planes, in one launch and in registers.
//
// A thread loads 16 bytes from each of two rows and stores 8. Byte permutations sort each pair of
// words into its even and its odd texels, after which the mean of four words is the same in every
// format. The kernel is limited by memory bandwidth.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"
#include "resample/area/tuning.h"

namespace cudafx::detail::area {
namespace {

// The planes are stacked in the grid's y.
struct HalvingParams {
  struct Part {
    Plane in;
    Plane out;
    uint32_t even_texels;  // selectors for __byte_perm
    uint32_t odd_texels;
    int first_block_row;
  };
  Part parts[kMaxPlanes];
  int count;
};

// Averages four words, sample by sample.
template <class M>
concept WordMean = requires(const M mean, uint32_t word) {
  { mean(word, word, word, word) } -> std::same_as<uint32_t>;
};

struct MeanOfBytes {
  __device__ uint32_t operator()(uint32_t a, uint32_t b, uint32_t c, uint32_t d) const {
    const auto mean_of = [&](uint32_t selector) {
      return (__byte_perm(a, 0, selector) + __byte_perm(b, 0, selector) +
              __byte_perm(c, 0, selector) + __byte_perm(d, 0, selector) + 0x00020002) >>
             2;
    };
    return __byte_perm(mean_of(0x4240), mean_of(0x4341), 0x6240);
  }
};

struct MeanOfShorts {
  int shift;

  __device__ uint32_t operator()(uint32_t a, uint32_t b, uint32_t c, uint32_t d) const {
    const auto mean_of = [&](int index) {
      const auto sample = [&](uint32_t word) { return (word >> (16 * index) & 0xFFFF) >> shift; };
      return (sample(a) + sample(b) + sample(c) + sample(d) + 2) >> 2 << shift;
    };
    return pack_shorts(mean_of(0), mean_of(1));
  }
};

template <int kAlpha>
struct PremultipliedMean {
  __device__ uint32_t operator()(uint32_t a, uint32_t b, uint32_t c, uint32_t d) const {
    uint32_t mean = MeanOfBytes{}(a, b, c, d);
    if (byte_of((a ^ b) | (a ^ c) | (a ^ d), kAlpha) == 0)
      return mean;  // all four weights are equal

    const auto channel = [&](int i) {
      return pack_bytes(a >> 8 * i, b >> 8 * i, c >> 8 * i, d >> 8 * i);
    };
    const uint32_t weights = channel(kAlpha);
    const RoundingDivisor<uint32_t> by_weight(__dp4a(weights, 0x01010101U, 0U));
    mean &= 0xFFU << 8 * kAlpha;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i != kAlpha) mean |= by_weight.divide(__dp4a(weights, channel(i), 0U)) << 8 * i;
    }
    return mean;
  }
};

template <WordMean Mean>
__global__ void __launch_bounds__(kHalvingBlock.width* kHalvingBlock.height)
    halve(const __grid_constant__ HalvingParams params, Mean mean) {
  int index = 0;
  while (index + 1 < params.count && int(blockIdx.y) >= params.parts[index + 1].first_block_row)
    ++index;
  const HalvingParams::Part& part = params.parts[index];
  const int offset = grid_x() * 4 * kHalvingWordsPerThread;
  const int y = grid_y() - part.first_block_row * kHalvingBlock.height;
  const int valid = part.out.row_bytes() - offset;
  grid_dependency_sync();
  if (valid <= 0 || y >= part.out.height) return;

  const uint8_t* source = part.in.row(2 * y) + 2 * offset;
  const auto top = load_words<2 * kHalvingWordsPerThread>(source, 2 * valid);
  const auto bottom = load_words<2 * kHalvingWordsPerThread>(source + part.in.stride, 2 * valid);
  Words<kHalvingWordsPerThread> result;
  CUDAFX_UNROLL
  for (int i = 0; i < kHalvingWordsPerThread; ++i) {
    result[i] = mean(__byte_perm(top[2 * i], top[2 * i + 1], part.even_texels),
                     __byte_perm(top[2 * i], top[2 * i + 1], part.odd_texels),
                     __byte_perm(bottom[2 * i], bottom[2 * i + 1], part.even_texels),
                     __byte_perm(bottom[2 * i], bottom[2 * i + 1], part.odd_texels));
  }
  store_words(part.out.row(y) + offset, result, valid);
}

bool is_supported(const PlaneParams& plane) {
  const bool whole_pairs = plane.luma_channel == kNoChannel ||
                           (plane.luma_x.is_halving() && plane.luma_x.outputs() % 2 == 0);
  return plane.x.is_halving() && plane.y.is_halving() && whole_pairs && plane.in.texel_bytes != 3 &&
         plane.mask_channel == kNoChannel;
}

HalvingParams::Part part_for(const PlaneParams& plane, int first_block_row) {
  const auto with = [&](uint32_t even, uint32_t odd) {
    return HalvingParams::Part{plane.in, plane.out, even, odd, first_block_row};
  };
  if (plane.luma_channel == 0) return with(0x3410, 0x7652);
  if (plane.luma_channel == 1) return with(0x5210, 0x7634);
  if (plane.in.texel_bytes == 1) return with(0x6420, 0x7531);
  if (plane.in.texel_bytes == 2) return with(0x5410, 0x7632);
  return with(0x3210, 0x7654);
}

}  // namespace

bool try_halving(Gpu& gpu, std::span<const PlaneParams> planes) {
  HalvingParams params{};
  Size extent;
  for (const PlaneParams& plane : planes) {
    if (!is_supported(plane)) return false;
    params.parts[params.count++] = part_for(plane, extent.height / kHalvingBlock.height);
    extent.width = max(extent.width, ceil_div(plane.out.row_bytes(), 4 * kHalvingWordsPerThread));
    extent.height += round_up(plane.out.height, kHalvingBlock.height);
  }
  const TraceScope trace(gpu, "halve");
  const auto run = [&]<class Mean>(Mean mean) {
    launch(gpu, halve<Mean>, Grid::covering(extent, kHalvingBlock), params, mean);
  };
  const PlaneParams& plane = planes.front();
  if (plane.sample_bytes == 2) {
    run(MeanOfShorts{plane.sample_shift});
  } else if (plane.weight_channel == 0) {
    run(PremultipliedMean<0>{});
  } else if (plane.weight_channel == 3) {
    run(PremultipliedMean<3>{});
  } else {
    run(MeanOfBytes{});
  }
  return true;
}

}  // namespace cudafx::detail::area
