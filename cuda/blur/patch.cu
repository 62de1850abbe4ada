// Every pass covers all patches of a batch in one launch. Its blocks are numbered through the
// patches, so that a thousand small boxes beside a large one cost no more than their area.

#include <algorithm>

#include "blur/effects.h"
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

// The planes of a frame fit a kernel's parameters, which saves a transfer and the stall it brings.
struct PatchList {
  ListedPatch few[kMaxPlanes];
  const ListedPatch* many;
  int count;
};

struct Tile {
  const Patch& patch;
  int x;
  int y;
};

// A Pass has tiles(patch), the number of blocks across and down, and run(tile). kResidentBlocks is
// as many as fit a multiprocessor before its registers spill.
template <class Pass>
__global__ void __launch_bounds__(kThreads, Pass::kResidentBlocks)
    run_pass(const __grid_constant__ PatchList list, int pass_index, Pass pass) {
  const ListedPatch* patches = list.many != nullptr ? list.many : list.few;
  if (list.many != nullptr) await_stream();
  int started = 0;
  for (int first = 0; first < list.count; first += kThreads) {
    const int i = first + threadIdx.x;
    started +=
        __syncthreads_count(i < list.count && patches[i].first_tile[pass_index] <= int(blockIdx.x));
  }
  const Patch patch = patches[started - 1].patch;
  const int tile = blockIdx.x - patches[started - 1].first_tile[pass_index];
  const int columns = Pass::tiles(patch).width;
  if (list.many == nullptr) await_stream();
  pass.run({patch, tile % columns, tile / columns});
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
  static constexpr int kResidentBlocks = 3;
  static constexpr int kRows = 8;  // of cells
  static constexpr int kSpan = 4 * kThreads;
  static constexpr int kGroup = 4;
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
      store_quad(&weights_down[phase].x,
                 phase < patch.y.step ? spline_weights(phase, patch.y.step) : Quad{});
      const Quad across = spline_weights(phase, step);
      const float scale = 1.0F / (step * patch.y.step);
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

    // A row's last tile also fills the padding, which the next pass reads along with the samples.
    const bool is_last = across.end() == patch.x.reduced.count;
    const int outputs =
        is_last ? patch.pitch - across.first * patch.channels : across.count * patch.channels;
    for (int i = threadIdx.x; i < 2 * outputs; i += kThreads) {
      const int row = 4 * (i % 2);
      const int cell = lesser(i / 2 / patch.channels, across.count - 1);
      const int channel = i / 2 % patch.channels;
      Quad sum{};
#pragma unroll 4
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
    using Row = Words<kQuadWords<kKind>>;
    const int step = patch.y.step;
    const int offset = sample * kQuadWords<kKind>;
    const int valid = patch.in.row_bytes() - offset;
    const uint8_t* column = patch.in.data + offset;
    const int stride = patch.in.stride;
    const int last_row = patch.in.height - 1;
    const bool plain =
        valid >= Row::kBytes && misalignment(column, Row::kBytes) == 0 && stride % Row::kBytes == 0;

    // Rows come in groups, of which a cell has a whole number: the surplus rows weigh nothing.
    int cell_top = (patch.y.reduced.first + down.first - 2) * step;
    int ahead = 0;
    const auto load_group = [&] {
      std::array<Row, kGroup> rows;
      const auto row = [&](int r) {
        return column + int64_t{clamp(cell_top + ahead + r, 0, last_row)} * stride;
      };
      if (plain) {
        CUDAFX_UNROLL
        for (int r = 0; r < kGroup; ++r) rows[r] = *reinterpret_cast<const Row*>(row(r));
      } else {
        CUDAFX_UNROLL
        for (int r = 0; r < kGroup; ++r)
          rows[r] = load_awkward_words<kQuadWords<kKind>>(row(r), valid);
      }
      ahead += kGroup;
      if (ahead >= step) {
        ahead = 0;
        cell_top += step;
      }
      return rows;
    };

    std::array<Row, kGroup> next = load_group();
    std::array<Row, kGroup> after_next = load_group();
    Quad sums[4] = {};  // of this cell and the three below
#pragma unroll 1
    for (int cell = -3; cell < down.count; ++cell) {
#pragma unroll 1
      for (int phase = 0; phase < step; phase += kGroup) {
        const std::array<Row, kGroup> rows = next;
        next = after_next;
        after_next = load_group();
        CUDAFX_UNROLL
        for (int r = 0; r < kGroup; ++r) {
          const Quad quad = decode<kKind>(rows[r].word, samples);
          const Quad weight = load_quad(&weights[phase + r].x);
          CUDAFX_UNROLL
          for (int i = 0; i < 4; ++i) add_scaled(sums[i], weight[i], quad);
        }
      }
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (cell >= 0) columns[i * kRows + cell] = sums[0][i];
      }
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] = i < 3 ? sums[i + 1] : Quad{};
    }
  }
};

// The Gaussian on the coarse grid, for four smoothed cells from `first` on, which share their
// loads. `at(i)` reads reduced cell i.
template <class At>
__device__ __forceinline__ std::array<Quad, 4> smooth(const CoarseAxis& axis, bool wanted,
                                                      int first, const At& at) {
  __shared__ float taps[2 * kMaxRadius + 4];  // from -radius on, then zeros
  for (int i = threadIdx.x; i < 2 * axis.radius + 4; i += kThreads) {
    const int d = i - axis.radius;
    taps[i] = d <= axis.radius ? axis.centre * expf(-axis.falloff * (d * d)) : 0;
  }
  __syncthreads();
  std::array<Quad, 4> sums{};
  if (!wanted) return sums;
  const int lowest = axis.smoothed.first + first - axis.reduced.first - axis.radius;
  Quad weights{};
#pragma unroll 8
  for (int i = 0; i < 2 * axis.radius + 4; ++i) {
    const Quad source = at(clamp(lowest + i, 0, axis.reduced.count - 1));
    weights = {taps[i], weights[0], weights[1], weights[2]};
    CUDAFX_UNROLL
    for (int k = 0; k < 4; ++k) add_scaled(sums[k], weights[k], source);
  }
  return sums;
}

// Buffer 0 to buffer 1, where each sample's four rows lie together for the next pass to load at
// once. A thread makes four samples of four rows.
struct SmoothDown {
  static constexpr int kResidentBlocks = 3;

  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering({patch.pitch / 4, ceil_div(patch.y.smoothed.count, 4)}, kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    const Patch& patch = tile.patch;
    const int2 point = point_in(tile);
    const int sample = 4 * point.x;
    const int rows = sample < patch.pitch ? patch.y.smoothed.count - 4 * point.y : 0;
    const float* column = patch.buffers[0] + sample;
    const auto sums = smooth(patch.y, rows > 0, 4 * point.y,
                             [&](int row) { return load_quad(column + row * patch.pitch); });
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (rows > 0)
        store_quad(patch.row(1, 4 * point.y) + 4 * (sample + i),
                   {sums[0][i], sums[1][i], sums[2][i], sums[3][i]});
    }
  }
};

// Buffer 1 back to buffer 0. A thread makes one channel of four cells in four rows.
struct SmoothAcross {
  static constexpr int kResidentBlocks = 3;

  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering(
        {ceil_div(patch.x.smoothed.count, 4) * patch.channels, ceil_div(patch.y.smoothed.count, 4)},
        kBlock);
  }

  __device__ __forceinline__ void run(const Tile& tile) const {
    const Patch& patch = tile.patch;
    const int2 point = point_in(tile);
    const int first = point.x / patch.channels * 4;
    const int channel = point.x % patch.channels;
    const int cells = patch.x.smoothed.count - first;
    const int rows = patch.y.smoothed.count - 4 * point.y;
    const float* from = patch.row(1, 4 * point.y) + 4 * channel;
    const auto sums = smooth(patch.x, cells > 0 && rows > 0, first, [&](int cell) {
      return load_quad(from + cell * (4 * patch.channels));
    });
    CUDAFX_UNROLL
    for (int r = 0; r < 4; ++r) {
      float* to = patch.row(0, 4 * point.y + r) + first * patch.channels + channel;
      CUDAFX_UNROLL
      for (int k = 0; k < 4; ++k) {
        if (r < rows && k < cells) to[k * patch.channels] = sums[k][r];
      }
    }
  }
};

// Buffer 0 to the picture. A thread walks down four samples' columns with the four rows of cells
// around it, already enlarged across, in registers.
template <SampleKind kKind>
struct Enlarge {
  static constexpr int kResidentBlocks = kKind == SampleKind::Weighted ? 4 : 3;
  using Row = Words<kQuadWords<kKind>>;
  Samples samples;
  const Stencil* stencils;

  // Long walks save setting up; short ones give a small patch enough threads.
  static constexpr int rows_per_thread(const Patch& patch) {
    return patch.area.height >= 1024 ? 32 : 8;
  }
  static constexpr int first_sample(const Patch& patch) {
    return patch.area.x * patch.channels & ~3;
  }
  static constexpr Size tiles(const Patch& patch) {
    return tiles_covering({ceil_div(patch.area.right() * patch.channels - first_sample(patch), 4),
                           ceil_div(patch.area.height, rows_per_thread(patch))},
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
    const int top = patch.area.y + rows_per_thread(patch) * point.y;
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
    const int bottom = lesser(top + rows_per_thread(patch), patch.area.bottom());
    uint8_t* to = patch.out.row(top) + sample * kQuadWords<kKind>;
    const bool plain = inside == 0xF && patch.mask.stencil_count == 0 &&
                       misalignment(to, sizeof(Row)) == 0 && patch.out.stride % sizeof(Row) == 0;
#pragma unroll 1
    for (int y = top; y < bottom; ++y, ++phase, to += patch.out.stride) {
      if (phase == patch.y.step) {
        CUDAFX_UNROLL
        for (int i = 0; i < 4; ++i) window[i] = i < 3 ? window[i + 1] : next_row_of_cells();
        phase = 0;
      }
      const Quad down = load_quad(&weights[1][phase].x);
      Quad sum{};
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) add_scaled(sum, down[i], window[i]);

      Row row;
      encode<kKind>(sum, samples, row.word);
      if (plain) {
        *reinterpret_cast<Row*>(to) = row;
        continue;
      }
      CUDAFX_UNROLL
      for (int i = 0; i < 4; ++i) {
        if ((inside >> i & 1) == 0 || !patch.mask.allows(stencils, texels[i], y)) continue;
        constexpr int kBytes = kQuadWords<kKind>;
        write_bytes(to + i * kBytes, row[i * kBytes / 4] >> 8 * (i * kBytes % 4), kBytes);
      }
    }
  }
};

// A step from effects.h as a pass.
template <class Step>
struct AtEveryPoint {
  static constexpr int kResidentBlocks = 4;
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
  if (batch.effect != Effect::Blur) {
    return run_plain_effect(batch,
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
  PatchList on_gpu{{}, nullptr, int(list.size())};
  if (list.size() <= std::size(on_gpu.few)) {
    std::ranges::copy(list, on_gpu.few);
  } else {
    on_gpu.many = scratch.copy_of<ListedPatch>(list);
  }
  index = 0;
  for_each_pass(batch, [&]<class Pass>(const Pass& pass) {
    launch(gpu, run_pass<Pass>, {dim3(blocks[index]), kThreads}, on_gpu, index, pass);
    ++index;
  });
}

}  // namespace cudafx
