// Every pass covers all patches of a batch in one launch. Its blocks are numbered through the
// patches, so that a thousand small boxes beside a large one cost no more than their area.

#include "blur/inks.h"
#include "core/launch.cuh"
#include "core/words.cuh"

namespace cudafx {
namespace {

constexpr int kThreads = 256;
constexpr Size kBlock{64, 4};  // of the passes that have a thread a point
constexpr int kMaxPasses = 4;

struct ListedPatch {
  Patch patch;
  int first_tile[kMaxPasses];
};

struct Tile {
  Patch patch;
  int x;
  int y;
};

// A Pass has tiles(patch), the number of blocks across and down, and run(tile).
template <class Pass>
__global__ void __launch_bounds__(kThreads)
    run_pass(const ListedPatch* __restrict__ list, int count, int pass_index, Pass pass) {
  await_stream();
  int started = 0;
  for (int first = 0; first < count; first += kThreads) {
    const int i = first + threadIdx.x;
    started += __syncthreads_count(i < count && list[i].first_tile[pass_index] <= int(blockIdx.x));
  }
  const ListedPatch& listed = list[started - 1];
  const int tile = blockIdx.x - listed.first_tile[pass_index];
  const int columns = Pass::tiles(listed.patch).width;
  pass.run({listed.patch, tile % columns, tile / columns});
}

constexpr Size tiles_covering(Size extent, Size tile) {
  return {ceil_div(extent.width, tile.width), ceil_div(extent.height, tile.height)};
}

__device__ __forceinline__ int2 point_in(const Tile& tile) {
  return {tile.x * kBlock.width + int(threadIdx.x) % kBlock.width,
          tile.y * kBlock.height + int(threadIdx.x) / kBlock.width};
}

__device__ __forceinline__ Quad load_quad(const float* from) {
  const float4 four = *reinterpret_cast<const float4*>(from);
  return {four.x, four.y, four.z, four.w};
}

__device__ __forceinline__ void store_quad(float* to, const Quad& quad) {
  *reinterpret_cast<float4*>(to) = {quad[0], quad[1], quad[2], quad[3]};
}

__device__ __forceinline__ void add_scaled(Quad& sum, float weight, const Quad& quad) {
  CUDAFX_UNROLL
  for (int i = 0; i < 4; ++i) sum[i] = fmaf(weight, quad[i], sum[i]);
}

// The picture to buffer 0. A thread walks down four samples' columns and feeds each row to the four
// cells that it touches; the block then reduces across, four rows of cells at a time.
template <SampleKind kKind>
struct Reduce {
  static constexpr int kRows = 8;  // of cells
  static constexpr int kSpan = 4 * kThreads;
  static constexpr int kRowsInFlight = 8;
  Samples samples;

  static constexpr int cells_across(const Patch& patch) {
    const int slack = patch.channels == 4 ? 0 : 3;  // for starting on a whole quad
    return (kSpan - slack) / patch.channels / patch.x.step - 3;
  }
  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering({patch.x.reduced.count, patch.y.reduced.count},
                          {cells_across(patch), kRows});
  }
  // A sample's rows lie together, with padding that spreads the threads over the banks.
  static constexpr int place(int sample) { return sample * kRows + (sample >> 2) * 4; }

  __device__ __forceinline__ void run(const Tile& tile) const {
    __shared__ float4 columns[place(kSpan) / 4];
    __shared__ float4 weights_down[kMaxStep];
    __shared__ float weights_across[4 * kMaxStep];
    const Patch& patch = tile.patch;
    const int step = patch.x.step;
    if (const int phase = threadIdx.x; phase < kMaxStep) {
      const Quad down = spline_weights(phase, patch.y.step);
      const Quad across = spline_weights(phase, step);
      const float scale = 1.0F / (step * patch.y.step);
      weights_down[phase] = {down[0], down[1], down[2], down[3]};
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (phase < step) weights_across[(3 - i) * step + phase] = across[i] * scale;
      }
    }
    __syncthreads();

    const Cells across{
        tile.x * cells_across(patch),
        lesser(cells_across(patch), patch.x.reduced.count - tile.x * cells_across(patch))};
    const Cells down{tile.y * kRows, lesser(kRows, patch.y.reduced.count - tile.y * kRows)};
    const auto in_picture = [&](int x) { return clamp(x, 0, patch.in.width - 1); };
    const int left = (patch.x.reduced.first + across.first - 2) * step;
    const int first_sample = in_picture(left) * patch.channels & ~3;
    const int end_sample = (in_picture(left + (across.count + 3) * step - 1) + 1) * patch.channels;

    float* const shared = &columns[0].x;
    if (const int sample = first_sample + 4 * threadIdx.x; sample < end_sample) {
      reduce_down(patch, sample, down, weights_down, shared + place(4 * threadIdx.x));
    }
    __syncthreads();

    for (int i = threadIdx.x; i < across.count * patch.channels * 2; i += kThreads) {
      const int row = 4 * (i % 2);
      const int cell = i / 2 / patch.channels;
      const int channel = i / 2 % patch.channels;
      Quad sum{};
      for (int tap = 0; tap < 4 * step; ++tap) {
        const int sample = in_picture(left + cell * step + tap) * patch.channels + channel;
        add_scaled(sum, weights_across[tap],
                   load_quad(shared + place(sample - first_sample) + row));
      }
      CUDAFX_UNROLL
      for (int r = 0; r < 4; ++r) {
        if (row + r >= down.count) break;
        patch.row(0, down.first + row + r)[across.first * patch.channels + i / 2] = sum[r];
      }
    }
  }

  __device__ __forceinline__ void reduce_down(const Patch& patch, int sample, const Cells& down,
                                              const float4* weights, float* columns) const {
    const int step = patch.y.step;
    const int offset = sample * kQuadWords<kKind>;
    const int valid = patch.in.row_bytes() - offset;
    int y = (patch.y.reduced.first + down.first - 2) * step;
    int phase = 0;
    int cell = -3;  // the one that sums[0] belongs to
    Quad sums[4] = {};
    while (cell < down.count) {
      Words<kQuadWords<kKind>> rows[kRowsInFlight];
      CUDAFX_UNROLL
      for (auto& row : rows) {
        const uint8_t* from = patch.in.row(clamp(y++, 0, patch.in.height - 1)) + offset;
        row = load_words<kQuadWords<kKind>>(from, valid);
      }
      CUDAFX_UNROLL
      for (const auto& row : rows) {
        const Quad quad = decode<kKind>(row.word, samples);
        const Quad weight = load_quad(&weights[phase].x);
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) add_scaled(sums[i], weight[i], quad);
        if (++phase < step) continue;
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (cell >= 0 && cell < kRows) columns[i * kRows + cell] = sums[0][i];
        }
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) sums[i] = i < 3 ? sums[i + 1] : Quad{};
        phase = 0;
        ++cell;
      }
    }
  }
};

// The Gaussian on the coarse grid, for smoothed cell `index`. `at(i)` reads reduced cell i.
template <class At>
__device__ __forceinline__ Quad smooth(const CoarseAxis& axis, bool wanted, int index,
                                       const At& at) {
  __shared__ float taps[kMaxRadius + 1];
  if (const int d = threadIdx.x; d <= axis.radius)
    taps[d] = axis.centre * expf(-axis.falloff * (d * d));
  __syncthreads();
  Quad sum{};
  if (!wanted) return sum;
  const int centre = axis.smoothed.first + index - axis.reduced.first;
#pragma unroll 4
  for (int d = -axis.radius; d <= axis.radius; ++d) {
    add_scaled(sum, taps[abs(d)], at(clamp(centre + d, 0, axis.reduced.count - 1)));
  }
  return sum;
}

// Buffer 0 to buffer 1, four samples a thread.
struct SmoothDown {
  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering({patch.pitch / 4, patch.y.smoothed.count}, kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    const Patch& patch = tile.patch;
    const int2 point = point_in(tile);
    const int sample = 4 * point.x;
    const int count = patch.x.reduced.count * patch.channels - sample;
    const bool wanted = count > 0 && point.y < patch.y.smoothed.count;
    const Quad sum = smooth(patch.y, wanted, point.y, [&](int row) {
      const float* from = patch.row(0, row) + sample;
      if (count >= 4) return load_quad(from);
      return Quad{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
    });
    if (wanted) store_quad(patch.row(1, point.y) + sample, sum);
  }
};

// Buffer 1 back to buffer 0, four rows a thread.
struct SmoothAcross {
  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering(
        {patch.x.smoothed.count * patch.channels, ceil_div(patch.y.smoothed.count, 4)}, kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    const Patch& patch = tile.patch;
    const int2 point = point_in(tile);
    const int rows = patch.y.smoothed.count - 4 * point.y;
    const bool wanted = point.x < patch.x.smoothed.count * patch.channels && rows > 0;
    const float* from[4];
    CUDAFX_UNROLL
    for (int r = 0; r < 4; ++r) {
      from[r] = patch.row(1, 4 * point.y + lesser(r, rows - 1)) + point.x % patch.channels;
    }
    const Quad sum = smooth(patch.x, wanted, point.x / patch.channels, [&](int cell) {
      const int i = cell * patch.channels;
      return Quad{from[0][i], from[1][i], from[2][i], from[3][i]};
    });
    CUDAFX_UNROLL
    for (int r = 0; r < 4; ++r) {
      if (wanted && r < rows) patch.row(0, 4 * point.y + r)[point.x] = sum[r];
    }
  }
};

// Buffer 0 to the picture. A thread walks down four samples' columns with the four rows of cells
// around it, already enlarged across, in registers.
template <SampleKind kKind>
struct Enlarge {
  static constexpr int kRows = 16;  // a thread
  Samples samples;
  const Stencil* stencils;

  static constexpr int first_sample(const Patch& patch) {
    return patch.area.x * patch.channels & ~3;
  }
  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering({ceil_div(patch.area.right() * patch.channels - first_sample(patch), 4),
                           ceil_div(patch.area.height, kRows)},
                          kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    __shared__ float4 weights[2][kMaxStep];
    const Patch& patch = tile.patch;
    if (threadIdx.x < 2 * kMaxStep) {
      const int axis = threadIdx.x / kMaxStep;
      const int phase = threadIdx.x % kMaxStep;
      store_quad(&weights[axis][phase].x,
                 spline_weights(phase, axis == 0 ? patch.x.step : patch.y.step));
    }
    __syncthreads();

    const int2 point = point_in(tile);
    const int sample = first_sample(patch) + 4 * point.x;
    const int top = patch.area.y + kRows * point.y;
    if (sample >= patch.area.right() * patch.channels || top >= patch.area.bottom()) return;

    const bool one_texel = kKind == SampleKind::Weighted || patch.channels == 4;
    int texels[4];
    int first_cells[4];
    Quad across[4];
    uint32_t inside = 0;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int texel = one_texel ? sample / 4 : (sample + i) / patch.channels;
      texels[i] = clamp(texel, patch.area.x, patch.area.right() - 1);
      inside |= (texels[i] == texel ? 1 : 0) << i;
      first_cells[i] = (texels[i] / patch.x.step - 1 - patch.x.smoothed.first) * patch.channels +
                       sample + i - texel * patch.channels;
      across[i] = load_quad(&weights[0][texels[i] % patch.x.step].x);
    }
    const float* cells = patch.row(0, top / patch.y.step - 1 - patch.y.smoothed.first);
    const auto next_row_of_cells = [&] {
      Quad row{};
      CUDAFX_UNROLL
      for (int tap = 0; tap < 4; ++tap) {
        if (one_texel) {
          add_scaled(row, across[0][tap], load_quad(cells + first_cells[0] + 4 * tap));
        } else {
          CUDAFX_UNROLL
          for (int i = 0; i < 4; ++i)
            row[i] += across[i][tap] * cells[first_cells[i] + tap * patch.channels];
        }
      }
      cells += patch.pitch;
      return row;
    };

    Quad window[4];
    CUDAFX_UNROLL
    for (Quad& row : window) row = next_row_of_cells();
    int phase = top % patch.y.step;
    for (int y = top; y < lesser(top + kRows, patch.area.bottom()); ++y, ++phase) {
      if (phase == patch.y.step) {
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) window[i] = i < 3 ? window[i + 1] : next_row_of_cells();
        phase = 0;
      }
      const Quad down = load_quad(&weights[1][phase].x);
      Quad sum{};
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) add_scaled(sum, down[i], window[i]);

      uint32_t allowed = inside;
      if (patch.mask.stencil_count > 0) {
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (!patch.mask.allows(stencils, texels[i], y)) allowed &= ~(1 << i);
        }
      }
      store(patch.out.row(y) + sample * kQuadWords<kKind>, sum, allowed);
    }
  }

  __device__ __forceinline__ void store(uint8_t* to, const Quad& quad, uint32_t allowed) const {
    constexpr int kSampleBytes = kQuadWords<kKind>;
    Words<kQuadWords<kKind>> words;
    encode<kKind>(quad, samples, words.word);
    if (allowed == 0xF) return store_words(to, words, words.kBytes);
    CUDAFX_UNROLL
    for (int i = 0; i < words.kBytes; ++i) {
      if ((allowed >> i / kSampleBytes & 1) != 0) to[i] = byte_of(words[i / 4], i % 4);
    }
  }
};

// A step from inks.h as a pass.
template <class Step>
struct AtEveryPoint {
  Step step;

  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering(Step::extent(patch), kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    const int2 point = point_in(tile);
    const Size extent = Step::extent(tile.patch);
    if (point.x < extent.width && point.y < extent.height) step(tile.patch, point.x, point.y);
  }
};

// Calls `visit(pass)` for each pass of the batch, in order.
template <class Visit>
void for_each_pass(const Batch& batch, const Visit& visit) {
  if (batch.ink != Ink::Blurred) {
    return run_plain_ink(batch,
                         [&]<class Step>(const Step& step) { visit(AtEveryPoint<Step>{step}); });
  }
  with_kind(batch.samples.kind, [&]<SampleKind kKind>() {
    visit(Reduce<kKind>{batch.samples});
    visit(SmoothDown{});
    visit(SmoothAcross{});
    visit(Enlarge<kKind>{batch.samples, batch.stencils});
  });
}

}  // namespace

void run_batch(Gpu& gpu, const Batch& batch) {
  std::vector<ListedPatch> list;
  list.reserve(batch.patches.size());
  for (const Patch& patch : batch.patches) list.push_back({patch, {}});

  int blocks[kMaxPasses] = {};
  int index = 0;
  for_each_pass(batch, [&]<class Pass>(const Pass&) {
    for (ListedPatch& listed : list) {
      listed.first_tile[index] = blocks[index];
      const Size tiles = Pass::tiles(listed.patch);
      blocks[index] += tiles.width * tiles.height;
    }
    ++index;
  });

  Scratch scratch(gpu);
  const ListedPatch* on_gpu = scratch.copy_of<ListedPatch>(list);
  index = 0;
  for_each_pass(batch, [&]<class Pass>(const Pass& pass) {
    launch(gpu, run_pass<Pass>, {dim3(blocks[index]), kThreads}, on_gpu, int(list.size()), index,
           pass);
    ++index;
  });
}

}  // namespace cudafx
