// Any pass on the GPU: read and filter, convert, and store, all in a warp's registers.

#include <algorithm>

#include "picture/copy.h"
#include "picture/store.cuh"
#include "resample/readers.cuh"

namespace cudafx {
namespace {

constexpr int kWarpsPerBlock = 4;   // side by side in the input
constexpr int kResidentWarps = 16;  // a multiprocessor, which leaves each thread 128 registers

// The blocks of the second pass follow those of the first, down the grid.
struct Job {
  Work passes[2];
  int first_block_rows = 0;
};

__device__ __forceinline__ void convert(Fragment (&slots)[kSlots][1], const Recipe& recipe) {
  if (recipe.mixes) {
    for_each_element([&](int r, int c) {
      const float in[3] = {slots[0][0].at(r, c), slots[1][0].at(r, c), slots[2][0].at(r, c)};
      CUDAFX_UNROLL
      for (int i = 0; i < 3; ++i) {
        const auto& weights = recipe.matrix[i];
        slots[i][0].at(r, c) = weights[0] * in[0] + weights[1] * in[1] + weights[2] * in[2];
      }
    });
  }
  if (recipe.target.subsamples) {
    subsample(slots[1][0], recipe.target);
    subsample(slots[2][0], recipe.target);
    if (recipe.target.pairs_luma) part_luma(slots[0][0], slots[kSlots - 1][0]);
  }
}

template <class Reader>
__device__ __forceinline__ void make_tiles(const Work& work, int block_row) {
  const int x = blockIdx.x * kWarpsPerBlock + threadIdx.y;
  const int first = block_row * work.strip;
  const int end = lesser(first + work.strip, work.gangs.height);
  if (x >= work.gangs.width) return;

  typename Reader::Filter tiles(work, x);
  if constexpr (std::is_same_v<decltype(tiles), ShortTiles>) {
    Fragment unused[Reader::kCount][1] = {};
    tiles.move_to(first - 1, true);
    Reader::fill(tiles, work.recipe, unused);
  }
#pragma unroll 1
  for (int y = first; y < end; ++y) {
    Fragment slots[Reader::kCount][Reader::kTiles] = {};
    tiles.move_to(y);
    Reader::fill(tiles, work.recipe, slots);
    if (gridDim.z > 1) return;

    const bool turns = work.recipe.transposes;
    const int left = work.columns.first_output(turns ? y : x * Reader::kTiles) + lane_column();
    const int top = work.rows.first_output(turns ? x * Reader::kTiles : y) + lane_row();
    if constexpr (Reader::kCount == kSlots) {
      convert(slots, work.recipe);
      if (lane_column() < work.columns.lead || lane_row() < work.rows.lead) continue;
    }
    store(slots, work.recipe.target, left, top,
          turns ? Size{0, kFragmentSide} : Size{kFragmentSide, 0});
  }
}

// If both passes are read alike, they share one copy of the code.
template <class First, class Second = void>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, kResidentWarps / kWarpsPerBlock)
    resample_tiles(const __grid_constant__ Job job) {
  await_stream();
  const int past_first = blockIdx.y - job.first_block_rows;
  if constexpr (std::is_same_v<First, Second>) {
    make_tiles<First>(job.passes[past_first < 0 ? 0 : 1], past_first < 0 ? blockIdx.y : past_first);
  } else if (std::is_void_v<Second> || past_first < 0) {
    make_tiles<First>(job.passes[0], blockIdx.y);
  } else if constexpr (!std::is_void_v<Second>) {
    make_tiles<Second>(job.passes[1], past_first);
  }
}

struct Kernel {
  void (*function)(Job) = nullptr;
  std::array<int, 2> tiles{1, 1};  // a warp, in each pass
  void (*if_short)(Job) = nullptr;
};

template <class Reader, bool kPrecise = false>
Kernel one_pass() {
  if constexpr (kPrecise) {
    return {resample_tiles<Reader>};
  } else {
    return {resample_tiles<Reader>, {1, 1}, resample_tiles<Short<Reader>>};
  }
}

template <class Layout, bool kPrecise = false>
Kernel kernel_of(std::span<const Pass> passes) {
  using Luma = Layout::Luma;
  using Chroma = Layout::Chroma;
  if (passes.size() == 1) return one_pass<typename Layout::Both, kPrecise>();
  return {resample_tiles<Luma, Chroma>, {Luma::kTiles, Chroma::kTiles}};
}

template <bool kPrecise>
Kernel kernel_for(std::span<const Pass> passes) {
  const Recipe& recipe = passes[0].recipe;
  const Channel& luma = recipe.sources[0].channel;
  const Source* chroma = passes.size() == 2 ? &passes[1].recipe.sources[0] : &recipe.sources[1];
  const int luma_bytes = luma.plane.texel_bytes;
  const int chroma_bytes = chroma->channel.plane.texel_bytes;
  const bool has_alpha = recipe.alpha().exists();
  const Kernel general{resample_tiles<AnyChannels<kPrecise>, AnyChannels<kPrecise>>};

  if (luma_bytes == 4 && luma.depth == 8 && recipe.sources[2].exists() &&
      passes[0].filter_count == 1) {
    if (!has_alpha) return one_pass<Pixels<3, false, kPrecise>, kPrecise>();
    if (!kPrecise && recipe.alpha_mode == AlphaMode::Weighted) return one_pass<Pixels<4, true>>();
    if (!kPrecise && recipe.alpha_mode == AlphaMode::Independent)
      return {resample_tiles<Pixels<4, false>>};
  }
  if (has_alpha || luma.depth > kSubnormalBits || !chroma->exists() ||
      (passes.size() == 2 && recipe.target.codings[kAlpha].peak > 0))
    return general;
  if (luma_bytes == 2 && chroma_bytes == 4)
    return kernel_of<Layout<2, 4, true, kPrecise>, kPrecise>(passes);
  if (luma_bytes == 2 && chroma_bytes == 2)
    return kernel_of<Layout<2, 2, false, kPrecise>, kPrecise>(passes);
  if (!kPrecise && luma_bytes == 1 && chroma_bytes == 2)
    return kernel_of<Layout<1, 2, true, false>>(passes);
  if (!kPrecise && luma_bytes == 1 && chroma_bytes == 1)
    return kernel_of<Layout<1, 1, false, false>>(passes);
  return general;
}

// Makes the recipe take sums, as the products leave them, in place of code values.
void fold_sums_in(Recipe& recipe) {
  for (int slot = 0; slot < kSlots; ++slot) {
    Target::Coding& coding = recipe.target.codings[slot];
    const int source = recipe.target.pairs_luma && slot == kSlots - 1 ? 0 : slot;
    const auto centre = [&](int i) {
      return recipe.sources[i].exists() ? centre_of(recipe.sources[i].channel.depth) : 0;
    };
    double shift = centre(source);
    if (recipe.mixes && source != kAlpha) {
      const auto& row = recipe.matrix[source];
      shift = 1.0 * row[0] * centre(0) + 1.0 * row[1] * centre(1) + 1.0 * row[2] * centre(2);
    }
    coding.offset += static_cast<float>(coding.scale * shift);
    coding.scale /= kSumPerCode;
  }
}

// Planes at odd addresses are rare, and are copied to where the loaders can take them.
void align_sources(Gpu& gpu, Scratch& scratch, Recipe& recipe) {
  std::vector<PlaneCopy> copies;
  for (Source& source : recipe.sources) {
    Plane& plane = source.channel.plane;
    if (!source.exists() || suits_loaders(plane)) continue;
    const bool is_copied = !copies.empty() && copies.back().from.data == plane.data &&
                           copies.back().from.width == plane.width;
    if (!is_copied) copies.push_back({plane, scratch.plane(plane.size(), plane.texel_bytes)});
    plane = copies.back().to;
  }
  copy_planes(gpu, copies);
}

Work work_for(const Pass& pass, Bands& bands, int tiles_per_warp, bool is_precise) {
  const Target& target = pass.recipe.target;
  Work work{};
  work.recipe = pass.recipe;
  fold_sums_in(work.recipe);
  work.columns = {target.across[0] != 0 ? 4 : 0};
  work.rows = {target.down[0] != 0 ? 2 : 0};
  const Size tiles = Orientation{.transposes = pass.recipe.transposes}.turned(
      {work.columns.groups(target.size.width), work.rows.groups(target.size.height)});
  work.gangs = {ceil_div(tiles.width, tiles_per_warp), tiles.height};
  const auto layout = [&](bool reads_down) {
    const bool ends_down = reads_down != pass.recipe.transposes;
    return BandLayout{ends_down ? work.rows : work.columns, reads_down, ends_down, is_precise,
                      reads_down ? 1 : tiles_per_warp};
  };
  for (int i = 0; i < pass.filter_count; ++i) {
    work.across[i] = bands.add(pass.filters[i].x, layout(false));
    work.down[i] = bands.add(pass.filters[i].y, layout(true));
  }
  return work;
}

// Enough to fill the chip, while each has many more samples to read than sums to write.
int slices_for(const Gpu& gpu, const Work& work) {
  constexpr int kLeastChunks = 12;
  const int rows = work.down[0].most_chunks;
  const int worthwhile = lesser(rows, rows * work.across[0].most_chunks / kLeastChunks);
  const Size warps = work.gangs;
  return greater(
      lesser(gpu.multiprocessors() * kResidentWarps / (warps.width * warps.height), worthwhile), 1);
}

Size blocks_for(const Work& work) {
  return {ceil_div(work.gangs.width, kWarpsPerBlock), ceil_div(work.gangs.height, work.strip)};
}

// The shortest with which the chip holds all warps at once.
void choose_strips(const Gpu& gpu, std::span<Work> works) {
  const int room = gpu.multiprocessors() * kResidentWarps / kWarpsPerBlock;
  for (int strip = 1; strip <= works[0].gangs.height; ++strip) {
    int blocks = 0;
    for (Work& work : works) {
      work.strip = strip;
      blocks += blocks_for(work).width * blocks_for(work).height;
    }
    if (blocks <= room) return;
  }
}

bool is_short(const Work& work) {
  const auto has_one_chunk = [](const Band& band) { return band.most_chunks <= 1; };
  return !work.recipe.transposes && std::ranges::all_of(work.across, has_one_chunk) &&
         std::ranges::all_of(work.down, has_one_chunk);
}

}  // namespace

void run_passes(Gpu& gpu, TableCache& tables, std::span<const Pass> passes) {
  const bool is_precise = passes[0].recipe.target.codings[0].peak > 255;
  const Kernel kernel = is_precise ? kernel_for<true>(passes) : kernel_for<false>(passes);
  Scratch scratch(gpu);
  Bands bands(gpu, tables);
  Job job{};
  const std::span works(job.passes, passes.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    works[i] = work_for(passes[i], bands, kernel.tiles[i], is_precise);
    align_sources(gpu, scratch, works[i].recipe);
  }
  bands.build();

  // Long gangs are so few that strips of them would leave much of the chip idle.
  const int slices = slices_for(gpu, works[0]);
  if (slices == 1 && (kernel.tiles[0] == 1 || is_short(works[0]))) choose_strips(gpu, works);
  job.first_block_rows = blocks_for(works[0]).height;
  Grid grid{dim3(0, 0, slices), dim3(kWarpSize, kWarpsPerBlock)};
  for (Work& work : works) {
    grid.blocks.x = greater<int>(grid.blocks.x, blocks_for(work).width);
    grid.blocks.y += blocks_for(work).height;
    const size_t sums =
        size_t{Slicing::kSumsPerGang} * work.gangs.width * work.gangs.height * slices;
    if (slices > 1) work.slicing = {slices, false, scratch.array<Fragment>(sums * kWarpSize)};
  }
  launch(gpu, kernel.if_short != nullptr && is_short(works[0]) ? kernel.if_short : kernel.function,
         grid, job);
  if (slices == 1) return;
  for (Work& work : works) work.slicing.adds_up = true;
  grid.blocks.z = 1;
  launch(gpu, kernel.function, grid, job);
}

}  // namespace cudafx
