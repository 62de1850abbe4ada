// Any ratio in any format: a block sums a span of columns into shared memory, then makes that
// span's part of one output row.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"

namespace cudafx {
namespace {

constexpr int kThreads = 128;
constexpr int kSpanBytes = 16 * kThreads;
constexpr int kRowsInFlight = 4;

// Four words of padding after every 32 keep the threads' 16-byte stores out of each other's banks.
constexpr int padded(int index) {
  return index + (index >> 5) * 4;
}

struct SumsInSpan {
  const uint32_t* sums;
  int first_sample;

  template <int kChannels>
  __device__ __forceinline__ Words<kChannels> texel(int x) const {
    const int index = x * kChannels - first_sample;
    if constexpr (kChannels == 3) {
      return {sums[padded(index)], sums[padded(index + 1)], sums[padded(index + 2)]};
    } else {
      return *reinterpret_cast<const Words<kChannels>*>(sums + padded(index));
    }
  }
};

// Sums the 16 bytes at `offset` over the rows of `down`, and hands over four sums at a time.
template <class Column, class Keep>
__device__ __forceinline__ void sum_columns(const Shrinking& job, const Footprint& down, int offset,
                                            const Keep& keep) {
  Column columns[4];
  const uint8_t* source = job.in.row(down.first) + offset;
  for (int y = down.first; y <= down.last; y += kRowsInFlight) {
    Words<4> rows[kRowsInFlight];
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r, source += job.in.stride) {
      if (y + r <= down.last) rows[r] = load_words<4>(source, job.in.row_bytes() - offset);
    }
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r) {
      if (y + r > down.last) break;
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) columns[i].add(job, rows[r][i], down.weight(y + r));
    }
  }
  CUDAFX_UNROLL
  for (int group = 0; group < Column::kSums; ++group) {
    Words<4> sums;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int sample = 4 * group + i;
      sums[i] = columns[sample / Column::kSums].finish()[sample % Column::kSums];
    }
    keep(4 * group, sums);
  }
}

template <int kBytes>
__device__ __forceinline__ void store_texel(uint8_t* to, uint32_t texel) {
  if (kBytes == 4 && misalignment(to, 4) == 0) {
    *reinterpret_cast<uint32_t*>(to) = texel;
  } else {
    write_bytes(to, texel, kBytes);
  }
}

template <class Texels, class Sum>
__global__ void __launch_bounds__(kThreads)
    shrink_spans(const __grid_constant__ Shrinking job, int outputs_per_block) {
  using Column = typename Texels::Column;
  constexpr int kSumsPerThread = 4 * Column::kSums;
  __shared__ Words<4> shared[padded(kThreads * kSumsPerThread) / 4];
  uint32_t* sums = shared[0].word;

  const int y = blockIdx.y;
  const int begin = blockIdx.x * outputs_per_block;
  const int end = min(begin + outputs_per_block, job.out.width);
  int first = job.x.footprint(begin).first;
  int last = job.x.footprint(end - 1).last;
  if constexpr (std::is_same_v<Texels, Packed422Texels>) {
    first = min(first, job.luma_x.footprint(2 * begin).first / 2);
    last = max(last, job.luma_x.footprint(min(2 * end, job.luma_x.outputs()) - 1).last / 2);
  }
  const int first_byte = first * Texels::kBytes & ~15;
  const int offset = first_byte + 16 * threadIdx.x;
  const Footprint down = job.y.footprint(y);

  grid_dependency_sync();
  if (offset < (last + 1) * Texels::kBytes) {
    sum_columns<Column>(job, down, offset, [&](int sample, const Words<4>& four) {
      shared[padded(threadIdx.x * kSumsPerThread + sample) / 4] = four;
    });
  }
  __syncthreads();

  const SumsInSpan span{sums, first_byte / 4 * Column::kSums};
  for (int x = begin + threadIdx.x; x < end; x += kThreads) {
    store_texel<Texels::kBytes>(job.out.row(y) + x * Texels::kBytes,
                                Texels::template mean<Sum>(job, span, x, down.total()));
  }
}

// Where one output is wider than a span, the two steps meet in global memory instead.
struct SumsInMemory {
  Words<4>* sums;
  int groups_per_row;
  int first_row;

  __device__ Words<4>* row(int y) const { return sums + size_t{1} * y * groups_per_row; }
};

template <class Column>
struct SumDown {
  Shrinking job;
  SumsInMemory memory;

  __device__ void operator()(int vector, int y) const {
    sum_columns<Column>(job, job.y.footprint(memory.first_row + y), 16 * vector,
                        [&](int sample, const Words<4>& four) {
                          memory.row(y)[vector * Column::kSums + sample / 4] = four;
                        });
  }
};

template <class Texels>
struct MeanAcross {
  Shrinking job;
  SumsInMemory memory;

  __device__ void operator()(int x, int y) const {
    const uint32_t height = job.y.footprint(memory.first_row + y).total();
    write_bytes(job.out.texel(x, memory.first_row + y),
                Texels::template mean<uint64_t>(job, SumsInRow{memory.row(y)->word}, x, height),
                Texels::kBytes);
  }
};

template <class Texels>
void shrink_far(Gpu& gpu, const Shrinking& job) {
  using Column = typename Texels::Column;
  const int vectors = ceil_div(job.in.row_bytes(), 16);
  const int strip = min(job.out.height, ceil_div(job.in.height, 4));  // a frame of scratch
  Scratch scratch(gpu);
  SumsInMemory memory{nullptr, vectors * Column::kSums, 0};
  memory.sums = scratch.array<Words<4>>(size_t{1} * strip * memory.groups_per_row);
  for (; memory.first_row < job.out.height; memory.first_row += strip) {
    const int rows = min(strip, job.out.height - memory.first_row);
    gpu.for_each({vectors, rows}, SumDown<Column>{job, memory});
    gpu.for_each({job.out.width, rows}, MeanAcross<Texels>{job, memory});
  }
}

// The most outputs whose sources fit a span that starts on a 16-byte boundary.
int outputs_per_span(const Shrinking& job) {
  const int sources = (kSpanBytes - 15) / job.in.texel_bytes;
  if (job.first_luma == kNoChannel) return job.x.outputs_within(sources);
  // At odd widths the luma and chroma grids drift apart, by less than one output texel.
  return min(job.x.outputs_within(sources - 2), job.luma_x.outputs_within(2 * sources - 4) / 2) - 1;
}

}  // namespace

void run_shrinking(Gpu& gpu, std::span<const Shrinking> planes) {
  if (try_halving(gpu, planes) || try_small_ratio(gpu, planes)) return;
  const TraceScope trace(gpu, "shrink by any ratio");
  for (const Shrinking& job : planes) {
    with_texels(job, [&]<class Texels>() {
      const int most = outputs_per_span(job);
      if (most < 1) return shrink_far<Texels>(gpu, job);
      const int spans = ceil_div(job.out.width, most);
      launch(
          gpu,
          sums_fit_32_bits(job) ? shrink_spans<Texels, uint32_t> : shrink_spans<Texels, uint64_t>,
          {dim3(spans, job.out.height), kThreads}, job, ceil_div(job.out.width, spans));
    });
  }
}

}  // namespace cudafx
