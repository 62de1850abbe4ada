// The seam search on the GPU, with no trip to the host.

#include <bit>

#include "seamcarve/bands.cuh"
#include "seamcarve/whole.cuh"

namespace cudafx {
namespace {

// Four spots between their neighbours. The line's ends repeat.
__device__ __forceinline__ std::array<Spot, 6> spots_around(const Sheet& sheet, int x, int y) {
  const Spot* line = sheet.line(clamp(y, 0, sheet.lines - 1));
  std::array<Spot, 6> spots;
  if (x + 4 >= sheet.length) {
    CUDAFX_UNROLL
    for (int i = 0; i < 6; ++i) spots[i] = line[clamp(x - 1 + i, 0, sheet.length - 1)];
    return spots;
  }
  const Words<4> four = *reinterpret_cast<const Words<4>*>(line + x);
  return {line[max(x - 1, 0)], {four[0]}, {four[1]}, {four[2]}, {four[3]}, line[x + 4]};
}

// 4x4 cells a thread. A row is padded with kOutside to the descent's whole vectors. To the lower
// half the sheet is upside down, and the middle line is paid for by the upper.
template <class C>
__global__ void price_cells(Sheet sheet, Halving work) {
  using Cell = typename C::Cell;
  struct alignas(4 * sizeof(Cell)) Four {
    Cell cell[4];
  };
  const int half = blockIdx.z;
  const int x = 4 * grid_x();
  const int top = 4 * grid_y();
  grid_dependency_sync();
  if (half == 0 && top < kSegment && x < 8) {
    for (int r = top; r < top + 4; ++r)
      *reinterpret_cast<Four*>(work.outside + (r * kTileColumns + x) * sizeof(Cell)) = {
          C::kOutside, C::kOutside, C::kOutside, C::kOutside};
  }
  if (x >= round_up(sheet.length, 8)) return;

  std::array<Spot, 6> near[6];
  CUDAFX_UNROLL
  for (int r = 0; r < 6; ++r) near[r] = spots_around(sheet, x, work.line_of(half, top - 1 + r));
  Cell* const cells = work.cell_at<C>(half, top, x);
  CUDAFX_UNROLL
  for (int r = 0; r < 4; ++r) {
    const bool is_paid_for = half == 1 && top + r + 1 == work.rows();
    const uint32_t counted = !work.has_line(work.line_of(half, top + r)) ? 0
                             : is_paid_for                               ? ~0xFFFFU
                                                                         : ~0U;
    Four four;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Cell cell = C::cell(&near[r][i + 1], &near[r + 1][i + 1], &near[r + 2][i + 1]);
      four.cell[i] = x + i < sheet.length ? cell & counted : C::kOutside;
    }
    *reinterpret_cast<Four*>(cells + r * kTileColumns) = four;
  }
}

// A block closes the gaps in one line, in place. Spots only move left, so each round may write once
// all its threads have read.
constexpr int kClosingThreads = 128;

__global__ void __launch_bounds__(kClosingThreads)
    close_gaps(Search search, Halving work, Bands bands) {
  constexpr int kSpotsInFlight = 16;
  struct Gap {
    int column;  // beyond the line, in a band that loses nothing
    int before;  // other gaps
  };
  __shared__ Gap gaps[kMostBands];
  const int count = bands.count();
  const unsigned band_bits = count > 1 ? std::bit_width(Bands::kNarrow - 1U) : 16;
  Spot* const line = search.sheet.line(blockIdx.x);
  grid_dependency_sync();
  const bool has_halted = search.has_halted();

  for (int first = 0; first < bands.length; first += kSpotsInFlight * kClosingThreads) {
    const auto for_each_spot = [&](const auto& visit) {
      CUDAFX_UNROLL
      for (int i = 0; i < kSpotsInFlight; ++i) {
        const int x = first + i * kClosingThreads + threadIdx.x;
        if (x < bands.length) visit(i, x);
      }
    };
    Spot spots[kSpotsInFlight];
    for_each_spot([&](int i, int x) { spots[i] = line[x]; });
    for (int band = threadIdx.x; first == 0 && band < count; band += kClosingThreads) {
      const Choice choice = work.choices[band];
      gaps[band] = {
          choice.is_taken ? work.seams[choice.before * work.lines + blockIdx.x] : bands.length,
          choice.before};
    }
    __syncthreads();
    if (has_halted) return;
    for_each_spot([&](int i, int x) {
      const Gap gap = gaps[(x + bands.shift) >> band_bits];
      const int shift = gap.before + (x > gap.column);
      if (shift > 0 && x != gap.column) line[x - shift] = spots[i];
    });
  }
}

}  // namespace

size_t search_bytes(Gpu& /*gpu*/, const Search& search) {
  return Halving(search).bytes;
}

void find_seams(Gpu& gpu, const Search& search, const Bands& bands) {
  const Halving work(search);
  const Sheet& sheet = search.sheet;
  const Grid by_band{
      .blocks = dim3(bands.count()), .threads = dim3(kWarpSize, 2), .disables_pdl = true};
  with_costs(search, [&]<class C>() {
    launch(gpu, price_cells<C>,
           Grid::covering({round_up(sheet.length, 8) / 4, work.rows() / 4}, {32, 4}, 2), sheet,
           work);
    if (bands.width <= Bands::kNarrow)
      return launch(gpu, search_bands<C>, by_band, search, work, bands);
    constexpr size_t kSharedBytes = 48 << 10;
    const size_t key_bytes = 2 * sheet.pitch * sizeof(typename C::Key);
    const bool in_shared = key_bytes <= kSharedBytes;
    const int warps = min(ceil_div(sheet.length, kWindowYield), kMostWindows);
    launch(gpu, in_shared ? descend_whole<C, true> : descend_whole<C, false>,
           {2, dim3(warps * kWarpSize), in_shared ? key_bytes : 0}, search, work);
    launch(gpu, trace_whole<C>, {dim3(work.segments, 2), dim3(kWarpSize, kMeetingWarps)}, search,
           work);
  });
}

void remove_seams(Gpu& gpu, const Search& search, const Bands& bands, int count) {
  const Halving work(search);
  if (bands.width <= Bands::kNarrow) {
    const Grid grid{dim3(ceil_div(work.segments, kChoosingWarps), count, 2),
                    dim3(kWarpSize, kChoosingWarps)};
    with_costs(search,
               [&]<class C>() { launch(gpu, trace_bands<C>, grid, search, work, bands, count); });
  }
  launch(gpu, close_gaps, {dim3(search.sheet.lines), kClosingThreads}, search, work, bands);
}

}  // namespace cudafx
