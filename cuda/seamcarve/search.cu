// The seam search on the GPU. A pass is four launches, with no round trip to the host: compute the
// pixel costs, sweep, backtrack, and compact the rows. The middle two are in full_width.cuh for a
// single strip and in strips.cuh for many. This file has the other two, which are fully parallel,
// and the launches.

#include <bit>

#include "seamcarve/full_width.cuh"
#include "seamcarve/strips.cuh"

namespace cudafx::detail::seamcarve {
namespace {

// Loads the four pixels from `x` on, and a neighbour on each side. The image's edges are
// replicated.
__device__ __forceinline__ std::array<WorkPixel, 6> load_with_neighbours(const WorkImage& image,
                                                                         int x, int y) {
  const WorkPixel* row = image.row(clamp(y, 0, image.height - 1));
  std::array<WorkPixel, 6> pixels;
  if (x + 4 >= image.width) {
    CUDAFX_UNROLL
    for (int i = 0; i < 6; ++i) pixels[i] = row[clamp(x - 1 + i, 0, image.width - 1)];
    return pixels;
  }
  const Words<4> four = *reinterpret_cast<const Words<4>*>(row + x);
  return {row[max(x - 1, 0)], {four[0]}, {four[1]}, {four[2]}, {four[3]}, row[x + 4]};
}

// A thread computes 4x4 costs, and blockIdx.z picks the sweep. The upward sweep sees the image
// upside down, and leaves the middle row's own cost to the downward one. Rows are padded with
// kOutside to whole vectors of eight.
template <CostPolicy Model>
__global__ void compute_pixel_costs(WorkImage image, Workspace workspace) {
  using PixelCost = typename Model::PixelCost;
  struct alignas(4 * sizeof(PixelCost)) FourCosts {
    PixelCost cost[4];
  };
  const int sweep = blockIdx.z;
  const int x = 4 * grid_x();
  const int first_step = 4 * grid_y();
  grid_dependency_sync();
  if (sweep == 0 && first_step < kSegmentRows && x < 8) {
    for (int r = first_step; r < first_step + 4; ++r)
      *reinterpret_cast<FourCosts*>(workspace.outside +
                                    (r * kTileColumns + x) * sizeof(PixelCost)) = {
          Model::kOutside, Model::kOutside, Model::kOutside, Model::kOutside};
  }
  if (x >= round_up(image.width, 8)) return;

  std::array<WorkPixel, 6> patch[6];
  CUDAFX_UNROLL
  for (int r = 0; r < 6; ++r)
    patch[r] = load_with_neighbours(image, x, workspace.y_of(sweep, first_step - 1 + r));
  PixelCost* const costs = workspace.cost_at<Model>(sweep, first_step, x);
  CUDAFX_UNROLL
  for (int r = 0; r < 4; ++r) {
    const bool is_counted_by_other = sweep == 1 && first_step + r + 1 == workspace.steps();
    const uint32_t mask = !workspace.has_row(workspace.y_of(sweep, first_step + r)) ? 0
                          : is_counted_by_other                                     ? ~0xFFFFU
                                                                                    : ~0U;
    FourCosts four;
    CUDAFX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const PixelCost cost =
          Model::pixel_cost(&patch[r][i + 1], &patch[r + 1][i + 1], &patch[r + 2][i + 1]);
      four.cost[i] = x + i < image.width ? cost & mask : Model::kOutside;
    }
    *reinterpret_cast<FourCosts*>(costs + r * kTileColumns) = four;
  }
}

// A block removes the selected seams from one row. Pixels only move left, so each round may store
// as soon as all of its threads have loaded.
__global__ void __launch_bounds__(kCompactionThreads)
    compact_rows_in_place(Search search, Workspace workspace, Strips strips) {
  struct Removal {
    int column;  // beyond the row if the strip loses no pixel
    int before;  // how many pixels the strips to the left lose
  };
  __shared__ Removal removals[kMaxStrips];
  const int count = strips.count();
  const unsigned log2_strip_width = count > 1 ? std::bit_width(kStripWidth - 1U) : 16;
  WorkPixel* const row = search.image.row(blockIdx.x);
  grid_dependency_sync();
  const bool has_halted = search.has_halted();

  for (int first = 0; first < strips.width; first += kCompactionLoads * kCompactionThreads) {
    const auto for_each_pixel = [&](const auto& visit) {
      CUDAFX_UNROLL
      for (int i = 0; i < kCompactionLoads; ++i) {
        const int x = first + i * kCompactionThreads + threadIdx.x;
        if (x < strips.width) visit(i, x);
      }
    };
    WorkPixel pixels[kCompactionLoads];
    for_each_pixel([&](int i, int x) { pixels[i] = row[x]; });
    for (int strip = threadIdx.x; first == 0 && strip < count; strip += kCompactionThreads) {
      const Selection selection = workspace.selections[strip];
      removals[strip] = {
          selection.is_selected
              ? workspace.seams[selection.selected_before * workspace.height + blockIdx.x]
              : strips.width,
          selection.selected_before};
    }
    __syncthreads();
    if (has_halted) return;
    for_each_pixel([&](int i, int x) {
      const Removal removal = removals[(x + strips.shift) >> log2_strip_width];
      const int shift = removal.before + (x > removal.column);
      if (shift > 0 && x != removal.column) row[x - shift] = pixels[i];
    });
  }
}

}  // namespace

size_t workspace_bytes(Gpu& /*gpu*/, const Search& search) {
  return Workspace(search).bytes;
}

void find_seams(Gpu& gpu, const Search& search, const Strips& strips) {
  const Workspace workspace(search);
  const WorkImage& image = search.image;
  // The blocks are few and long. With programmatic dependent launch they would crowd onto the first
  // multiprocessors to become free.
  const Grid strip_grid{
      .blocks = dim3(strips.count()), .threads = dim3(kWarpSize, 2), .disables_pdl = true};
  dispatch_cost_model(search, [&]<class Model>() {
    launch(gpu, compute_pixel_costs<Model>,
           Grid::covering({round_up(image.width, 8) / 4, workspace.steps() / 4}, {32, 4}, 2), image,
           workspace);
    if (strips.strip_width <= kStripWidth)
      return launch(gpu, sweep_strips<Model>, strip_grid, search, workspace, strips);
    constexpr size_t kSharedBytes = 48 << 10;  // the most that a kernel gets without opting in
    const size_t key_bytes = 2 * image.pitch * sizeof(typename Model::Key);
    const bool in_shared = key_bytes <= kSharedBytes;
    const int warps = min(ceil_div(image.width, kWindowInterior), kMaxSweepWarps);
    launch(gpu, in_shared ? sweep_full_width<Model, true> : sweep_full_width<Model, false>,
           {2, dim3(warps * kWarpSize), in_shared ? key_bytes : 0}, search, workspace);
    launch(gpu, backtrack_full_width<Model>,
           {dim3(workspace.segments, 2), dim3(kWarpSize, kArgminWarps)}, search, workspace);
  });
}

void remove_seams(Gpu& gpu, const Search& search, const Strips& strips, int count) {
  const Workspace workspace(search);
  if (strips.strip_width <= kStripWidth) {
    const Grid grid{dim3(ceil_div(workspace.segments, kSelectionWarps), count, 2),
                    dim3(kWarpSize, kSelectionWarps)};
    dispatch_cost_model(search, [&]<class Model>() {
      launch(gpu, select_and_backtrack<Model>, grid, search, workspace, strips, count);
    });
  }
  launch(gpu, compact_rows_in_place, {dim3(search.image.height), kCompactionThreads}, search,
         workspace, strips);
}

}  // namespace cudafx::detail::seamcarve
