// The general kernel of the area average, for any ratio and format. halve.cu and small_ratio.cu
// take the common cases.
//
// A block makes part of one output row. Each thread sums 16 bytes of the source rows into shared
// memory, and after a barrier the threads make a texel each from those sums. At large ratios it is
// limited by memory bandwidth.

#include "core/launch.cuh"
#include "core/words.cuh"
#include "resample/area/area.h"
#include "resample/area/tuning.h"

namespace cudafx::detail::area {
namespace {

// The bytes of a source row that one block covers.
constexpr int kSpanBytes = 16 * kBlockThreads;

// Four words of padding after every 32 keep the threads' 16-byte stores free of bank conflicts.
constexpr int padded(int index) {
  return index + (index >> 5) * 4;
}

struct SharedSums {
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

// The vertical pass for the 16 bytes at `offset`. It calls `store(sample, sums)` with four column
// sums at a time.
template <class Column, class Store>
__device__ __forceinline__ void sum_columns(const PlaneParams& plane, const Footprint& rows_covered,
                                            int offset, const Store& store) {
  Column columns[4];
  const uint8_t* source = plane.in.row(rows_covered.first) + offset;
  for (int y = rows_covered.first; y <= rows_covered.last; y += kRowsInFlight) {
    Words<4> rows[kRowsInFlight];
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r, source += plane.in.stride) {
      if (y + r <= rows_covered.last)
        rows[r] = load_words<4>(source, plane.in.row_bytes() - offset);
    }
    CUDAFX_UNROLL
    for (int r = 0; r < kRowsInFlight; ++r) {
      if (y + r > rows_covered.last) break;
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) columns[i].add(plane, rows[r][i], rows_covered.weight(y + r));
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
    store(4 * group, sums);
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

template <TexelKind Texels, class Sum>
__global__ void __launch_bounds__(kBlockThreads)
    shrink_spans(const __grid_constant__ PlaneParams plane, int outputs_per_block) {
  using Column = typename Texels::Column;
  constexpr int kSumsPerThread = 4 * Column::kSums;
  __shared__ Words<4> shared[padded(kBlockThreads * kSumsPerThread) / 4];
  uint32_t* sums = shared[0].word;

  const int y = blockIdx.y;
  const int begin = blockIdx.x * outputs_per_block;
  const int end = min(begin + outputs_per_block, plane.out.width);
  int first = plane.x.footprint(begin).first;
  int last = plane.x.footprint(end - 1).last;
  if constexpr (std::is_same_v<Texels, Packed422Texels>) {
    first = min(first, plane.luma_x.footprint(2 * begin).first / 2);
    last = max(last, plane.luma_x.footprint(min(2 * end, plane.luma_x.outputs()) - 1).last / 2);
  }
  const int first_byte = first * Texels::kBytes & ~15;
  const int offset = first_byte + 16 * threadIdx.x;
  const Footprint rows_covered = plane.y.footprint(y);

  grid_dependency_sync();
  if (offset < (last + 1) * Texels::kBytes) {
    sum_columns<Column>(plane, rows_covered, offset, [&](int sample, const Words<4>& four) {
      shared[padded(threadIdx.x * kSumsPerThread + sample) / 4] = four;
    });
  }
  __syncthreads();

  const SharedSums span{sums, first_byte / 4 * Column::kSums};
  for (int x = begin + threadIdx.x; x < end; x += kBlockThreads) {
    store_texel<Texels::kBytes>(plane.out.row(y) + x * Texels::kBytes,
                                Texels::template mean<Sum>(plane, span, x, rows_covered.total()));
  }
}

// If a single output is wider than a block's span, the two passes are separate launches, and the
// column sums go through global memory.
struct GlobalSums {
  Words<4>* sums;
  int groups_per_row;
  int first_row;

  __device__ Words<4>* row(int y) const { return sums + size_t{1} * y * groups_per_row; }
};

template <class Column>
struct VerticalPass {
  PlaneParams plane;
  GlobalSums memory;

  __device__ void operator()(int vector, int y) const {
    sum_columns<Column>(plane, plane.y.footprint(memory.first_row + y), 16 * vector,
                        [&](int sample, const Words<4>& four) {
                          memory.row(y)[vector * Column::kSums + sample / 4] = four;
                        });
  }
};

template <TexelKind Texels>
struct HorizontalPass {
  PlaneParams plane;
  GlobalSums memory;

  __device__ void operator()(int x, int y) const {
    const uint32_t height = plane.y.footprint(memory.first_row + y).total();
    write_bytes(plane.out.texel(x, memory.first_row + y),
                Texels::template mean<uint64_t>(plane, ColumnSums{memory.row(y)->word}, x, height),
                Texels::kBytes);
  }
};

template <TexelKind Texels>
void shrink_in_two_passes(Gpu& gpu, const PlaneParams& plane) {
  using Column = typename Texels::Column;
  const int vectors = ceil_div(plane.in.row_bytes(), 16);
  const int batch_rows =
      min(plane.out.height, ceil_div(plane.in.height, 4));  // limits the scratch to one frame
  Scratch scratch(gpu);
  GlobalSums memory{nullptr, vectors * Column::kSums, 0};
  memory.sums = scratch.array<Words<4>>(size_t{1} * batch_rows * memory.groups_per_row);
  for (; memory.first_row < plane.out.height; memory.first_row += batch_rows) {
    const int rows = min(batch_rows, plane.out.height - memory.first_row);
    gpu.for_each({vectors, rows}, VerticalPass<Column>{plane, memory});
    gpu.for_each({plane.out.width, rows}, HorizontalPass<Texels>{plane, memory});
  }
}

// The most outputs whose sources fit in a span that starts on a 16-byte boundary.
int outputs_per_span(const PlaneParams& plane) {
  const int sources = (kSpanBytes - 15) / plane.in.texel_bytes;
  if (plane.luma_channel == kNoChannel) return plane.x.outputs_within(sources);
  // At odd widths the luma and chroma grids drift apart, by less than one output texel.
  return min(plane.x.outputs_within(sources - 2),
             plane.luma_x.outputs_within(2 * sources - 4) / 2) -
         1;
}

}  // namespace

void shrink_planes(Gpu& gpu, std::span<const PlaneParams> planes) {
  if (try_halving(gpu, planes) || try_small_ratio(gpu, planes)) return;
  const TraceScope trace(gpu, "shrink by any ratio");
  for (const PlaneParams& plane : planes) {
    dispatch_texels(plane, [&]<class Texels>() {
      const int max_outputs = outputs_per_span(plane);
      if (max_outputs < 1) return shrink_in_two_passes<Texels>(gpu, plane);
      const int spans = ceil_div(plane.out.width, max_outputs);
      launch(
          gpu,
          sums_fit_32_bits(plane) ? shrink_spans<Texels, uint32_t> : shrink_spans<Texels, uint64_t>,
          {dim3(spans, plane.out.height), kBlockThreads}, plane, ceil_div(plane.out.width, spans));
    });
  }
}

}  // namespace cudafx::detail::area
