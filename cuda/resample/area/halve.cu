// Halving in registers, all planes in one launch. Byte permutations sort two words into their even
// and odd texels, after which the mean of four words is the same in every format.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"

namespace cudafx {
namespace {

constexpr int kWordsPerThread = 2;  // of output
constexpr Size kBlock{64, 4};

struct Halving {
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
    const auto mean_of = [&](int half) {
      const auto sample = [&](uint32_t word) { return (word >> (16 * half) & 0xFFFF) >> shift; };
      return (sample(a) + sample(b) + sample(c) + sample(d) + 2) >> 2 << shift;
    };
    return pack_shorts(mean_of(0), mean_of(1));
  }
};

template <int kAlpha>
struct MeanByAlpha {
  __device__ uint32_t operator()(uint32_t a, uint32_t b, uint32_t c, uint32_t d) const {
    uint32_t mean = MeanOfBytes{}(a, b, c, d);
    if (byte_of((a ^ b) | (a ^ c) | (a ^ d), kAlpha) == 0) return mean;  // equal weights

    const auto channel = [&](int i) {
      return pack_bytes(a >> 8 * i, b >> 8 * i, c >> 8 * i, d >> 8 * i);
    };
    const uint32_t weights = channel(kAlpha);
    const Divisor<uint32_t> by_weight(__dp4a(weights, 0x01010101U, 0U));
    mean &= 0xFFU << 8 * kAlpha;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i != kAlpha) mean |= by_weight.divide(__dp4a(weights, channel(i), 0U)) << 8 * i;
    }
    return mean;
  }
};

template <class Mean>
__global__ void __launch_bounds__(kBlock.width* kBlock.height)
    halve(const __grid_constant__ Halving job, Mean mean) {
  int index = 0;
  while (index + 1 < job.count && int(blockIdx.y) >= job.parts[index + 1].first_block_row) ++index;
  const Halving::Part& part = job.parts[index];
  const int offset = grid_x() * 4 * kWordsPerThread;
  const int y = grid_y() - part.first_block_row * kBlock.height;
  const int valid = part.out.row_bytes() - offset;
  grid_dependency_sync();
  if (valid <= 0 || y >= part.out.height) return;

  const uint8_t* source = part.in.row(2 * y) + 2 * offset;
  const auto top = load_words<2 * kWordsPerThread>(source, 2 * valid);
  const auto bottom = load_words<2 * kWordsPerThread>(source + part.in.stride, 2 * valid);
  Words<kWordsPerThread> result;
  CUDAFX_UNROLL
  for (int i = 0; i < kWordsPerThread; ++i) {
    result[i] = mean(__byte_perm(top[2 * i], top[2 * i + 1], part.even_texels),
                     __byte_perm(top[2 * i], top[2 * i + 1], part.odd_texels),
                     __byte_perm(bottom[2 * i], bottom[2 * i + 1], part.even_texels),
                     __byte_perm(bottom[2 * i], bottom[2 * i + 1], part.odd_texels));
  }
  store_words(part.out.row(y) + offset, result, valid);
}

bool suits(const Shrinking& plane) {
  const bool whole_pairs =
      plane.first_luma == kNoChannel || (plane.luma_x.halves() && plane.luma_x.outputs() % 2 == 0);
  return plane.x.halves() && plane.y.halves() && whole_pairs && plane.in.texel_bytes != 3 &&
         plane.masking_alpha == kNoChannel;
}

Halving::Part part_for(const Shrinking& plane, int first_block_row) {
  const auto with = [&](uint32_t even, uint32_t odd) {
    return Halving::Part{plane.in, plane.out, even, odd, first_block_row};
  };
  if (plane.first_luma == 0) return with(0x3410, 0x7652);
  if (plane.first_luma == 1) return with(0x5210, 0x7634);
  if (plane.in.texel_bytes == 1) return with(0x6420, 0x7531);
  if (plane.in.texel_bytes == 2) return with(0x5410, 0x7632);
  return with(0x3210, 0x7654);
}

}  // namespace

bool try_halving(Gpu& gpu, std::span<const Shrinking> planes) {
  Halving job{};
  Size extent;
  for (const Shrinking& plane : planes) {
    if (!suits(plane)) return false;
    job.parts[job.count++] = part_for(plane, extent.height / kBlock.height);
    extent.width = max(extent.width, ceil_div(plane.out.row_bytes(), 4 * kWordsPerThread));
    extent.height += round_up(plane.out.height, kBlock.height);
  }
  const TraceScope trace(gpu, "halve");
  const auto run = [&]<class Mean>(Mean mean) {
    launch(gpu, halve<Mean>, Grid::covering(extent, kBlock), job, mean);
  };
  const Shrinking& plane = planes.front();
  if (plane.sample_bytes == 2) {
    run(MeanOfShorts{plane.sample_shift});
  } else if (plane.weighting_alpha == 0) {
    run(MeanByAlpha<0>{});
  } else if (plane.weighting_alpha == 3) {
    run(MeanByAlpha<3>{});
  } else {
    run(MeanOfBytes{});
  }
  return true;
}

}  // namespace cudafx
