// Plans the launches of passes: turns each into a Problem, and deals its tiles out to warps.

#include <algorithm>
#include <map>

#include "resample/dispatch.cuh"

namespace cudafx::detail::resample {
namespace {

// Gray has no chroma, and its pass gives those slots no weight. They read one sample of luma over
// and over, so that gray needs no kernels of its own.
void stand_in_for_chroma(Pass& pass, const Channel& luma, int first_slot) {
  if (pass.desc.sources[first_slot].exists()) return;
  const Size size = Orientation{.transposes = pass.desc.transposes}.turned(pass.desc.target.size);
  const auto one_sample = [](int outputs) {
    return FilterAxis{.outputs = outputs, .step = 0, .length = 1};
  };
  for (const int slot : {first_slot, first_slot + 1})
    pass.desc.sources[slot] = {
        {luma.plane.crop({0, 0, 1, 1}), luma.first_bit, luma.depth}, 0, pass.filter_count};
  pass.filters[pass.filter_count++] = {one_sample(size.width), one_sample(size.height)};
}

// The pass was derived for code values. This rewrites its colour arithmetic for the centred and
// scaled sums that a main loop leaves, and moves the quantisers' scales into the matrix.
void fold_accumulator_scale(Pass& pass) {
  PassDescriptor& desc = pass.desc;
  const auto centre = [&](int i) -> double {
    return desc.sources[i].exists() ? centre_of(desc.sources[i].channel.depth) : 0;
  };
  const auto centre_through = [&](const Rgb& row) {
    return row[0] * centre(0) + row[1] * centre(1) + row[2] * centre(2);
  };
  for (int slot = 0; slot < kSlots; ++slot) {
    if (desc.has_colour_steps && slot != kAlpha) {
      pass.colour_steps.offsets[slot] += centre_through(pass.colour_steps.rows[slot]);
      for (float& weight : pass.colour_steps.rows[slot]) weight /= kSumPerCode;
      continue;
    }
    Target::Quantiser& quantiser = desc.target.quantisers[slot];
    const double shift =
        desc.has_matrix && slot != kAlpha ? centre_through(desc.matrix[slot]) : centre(slot);
    quantiser.offset += static_cast<float>(quantiser.scale * shift);
    quantiser.scale /= kSumPerCode;
  }
  for (int slot = 0; desc.has_matrix && slot < kAlpha; ++slot) {
    float& scale = desc.target.quantisers[slot].scale;
    for (float& weight : desc.matrix[slot]) weight *= scale;
    if (scale != 0) scale = 1;
  }
  if (desc.target.is_packed_422) desc.target.quantisers.back() = desc.target.quantisers.front();
}

int cost_of(const Problem& problem, Precision precision) {
  if (problem.is_single_step) return kSingleStepCost;
  int cost = problem.desc.transposes ? kTransposedEpilogueCost : kEpilogueCost;
  for (const Source& source : problem.desc.sources) {
    if (!source.exists()) continue;
    // A step of the pipelined loop waits for memory as long with one k-tile as with kStages.
    const int least = is_small(source.channel.plane.texel_bytes, precision) ? 1 : kStages;
    cost += max(problem.horizontal[source.filter].k_tiles, least) *
            problem.vertical[source.filter].k_tiles;
  }
  return cost;
}

Problem problem_for(const Pass& pass, WeightMatrices& matrices, const Kernels& kernels,
                    size_t index) {
  const int single_step_tiles = kernels.single_step_tiles[index];
  const Precision precision = kernels.precision;
  const PassDescriptor& desc = pass.desc;
  const Target& target = desc.target;
  Problem problem{};
  problem.desc = desc;
  if (target.horizontal_taps[0] != 0) problem.columns = {.halo = 4, .period = kWarpsPerBlock};
  if (target.vertical_taps[0] != 0) problem.rows = {.halo = 2};
  const auto layout = [&](bool sources_are_rows) {
    const bool outputs_are_rows = sources_are_rows != desc.transposes;
    return WeightLayout{outputs_are_rows ? problem.rows : problem.columns, sources_are_rows,
                        outputs_are_rows, precision == Precision::SplitHalf ? 2 : 1,
                        outputs_are_rows ? 1 : max(single_step_tiles, 1)};
  };
  problem.is_single_step =
      single_step_tiles > (desc.transposes && kernels.transposing_single_step == nullptr ? 1 : 0);
  for (int i = 0; i < pass.filter_count; ++i) {
    problem.horizontal[i] = matrices.add(pass.filters[i].x, layout(false));
    problem.vertical[i] = matrices.add(pass.filters[i].y, layout(true));
    problem.is_single_step &=
        problem.horizontal[i].k_tiles == 1 && problem.vertical[i].k_tiles == 1;
  }
  problem.warp_tiles = {ceil_div(problem.columns.tiles(target.size.width),
                                 problem.is_single_step ? single_step_tiles : 1),
                        problem.rows.tiles(target.size.height)};
  problem.cost = cost_of(problem, precision);
  problem.block_columns = ceil_div(problem.warp_tiles.width, kWarpsPerBlock);
  problem.stores_rgb24 = desc.has_matrix && precision == Precision::Half && !target.subsamples &&
                         !target.dithers && target.quantisers[0].peak == 255 &&
                         (target.plane_count == 3 || target.planes[0].plane.texel_bytes == 3);
  if (std::ranges::all_of(std::span(target.planes).first(target.plane_count),
                          [](const TargetPlane& to) { return to.plane.is_aligned(8); }))
    problem.staged_width = target.size.width;
  problem.clips_in_matrix = desc.is_matrix_to_rgba() || target.is_float() || problem.stores_rgb24;
  problem.is_matrix_to_nv12 = desc.has_matrix && target.plane_count == 2 &&
                              target.planes[1].subsampled_y &&
                              (!target.dithers || (desc.has_colour_steps && !target.is_deep()));
  return problem;
}

struct PlannedItem {
  size_t index = 0;
  Kernels kernels;
  KernelParams params{};
  size_t problem_count = 0;

  std::span<Problem> problems() { return {params.problems, problem_count}; }
};

Kernels choose_kernels(std::span<const Pass> passes, size_t items_in_list) {
  const PassDescriptor& first = passes[0].desc;
  if (first.has_colour_steps) return colour_kernels_for(first);
  // Only 8-bit input is premultiplied, and only with plain fp16 operands.
  const bool premultiplies = first.alpha_mode == AlphaMode::Weighted ||
                             passes.back().desc.alpha_mode == AlphaMode::Weighted;
  if (first.target.is_deep() && !premultiplies) return kernels_for<Precision::SplitHalf>(passes);
  const Kernels own = kernels_for<Precision::Half>(passes);
  const bool joins_generic_list =
      own.list == nullptr && items_in_list >= kMinGenericList &&
      first.sources[0].channel.plane.texel_bytes != 3 &&
      first.target.size.width * first.target.size.height <= kMaxSmallItemPixels;
  return joins_generic_list ? generic_kernels<Precision::Half>() : own;
}

PlannedItem prepare(Gpu& gpu, TableCache& tables, WeightMatrices& matrices, const ItemPasses& item,
                    const Kernels& kernels) {
  PlannedItem planned{item.item, kernels};
  for (Pass pass : item.passes) {
    const size_t i = planned.problem_count++;
    if (i == 1 || pass.desc.has_matrix || pass.desc.target.quantisers[1].peak > 0)
      stand_in_for_chroma(pass, item.passes[0].desc.sources[0].channel, i == 1 ? 0 : 1);
    fold_accumulator_scale(pass);
    planned.params.problems[i] = problem_for(pass, matrices, kernels, i);
    if (!pass.desc.has_colour_steps) continue;
    planned.params.colour_steps = pass.colour_steps;
    planned.params.eotf_table = tables.eotf_table(gpu, pass.colour_steps.map.from());
  }
  return planned;
}

int warps_of(const Problem& problem) {
  return problem.warp_tiles.width * problem.warp_tiles.height;
}

// Returns as many slices of split-K as bring `warps` up to a full chip, or as are worthwhile.
int slices_for(const Gpu& gpu, std::span<const Problem> problems, int warps) {
  if (problems.back().is_single_step) return 1;
  const int rows = problems[0].vertical[0].k_tiles;
  const int worthwhile = min(rows, rows * problems[0].horizontal[0].k_tiles / kMinKTilesPerSlice);
  return max(min(gpu.multiprocessors() * kResidentWarps / warps, worthwhile), 1);
}

// Gives all strips about the same cost, and if possible so few blocks that they run in one wave.
void choose_strips(Gpu& gpu, auto kernel, std::span<Problem* const> problems) {
  const int wave = gpu.multiprocessors() * resident_blocks(gpu, kernel, kBlockThreads);
  const auto set_strips = [&](double cost) {
    int blocks = 0;
    for (Problem* problem : problems) {
      problem->strip_height = max(static_cast<int>(cost / problem->cost), 1);
      blocks += problem->blocks();
    }
    return blocks;
  };
  double even_share = 0;
  for (const Problem* problem : problems)
    even_share += 1.0 * problem->blocks() * problem->cost / wave;
  if (problems[0]->desc.has_colour_steps) return void(set_strips(even_share / kColourMappingWaves));
  for (double cost = even_share; cost < kMaxWaveStretch * even_share; cost += even_share / 32) {
    if (set_strips(cost) <= wave) return;
  }
  set_strips(even_share / kWaves);
}

std::vector<Problem*> problems_of(std::span<PlannedItem> items) {
  std::vector<Problem*> problems;
  for (PlannedItem& item : items) {
    for (Problem& problem : item.problems()) problems.push_back(&problem);
  }
  return problems;
}

void plan_alone(Gpu& gpu, PlannedItem item, Plan& plan) {
  const Problem& first = item.params.problems[0];
  const Kernels& kernels = item.kernels;
  auto kernel = first.is_single_step ? kernels.single_step : kernels.general;
  if (first.is_single_step && first.desc.transposes && kernels.transposing_single_step != nullptr)
    kernel = kernels.transposing_single_step;
  int slices =
      slices_for(gpu, item.problems(), warps_of(first) + warps_of(item.params.problems[1]));
  // A slice that keeps to one column of blocks loads its horizontal weights only once.
  const int column_slices = min(slices, first.horizontal[0].k_tiles / 4 + 1);
  slices = (slices + column_slices / kSliceRounding) / column_slices * column_slices;
  if (slices == 1) choose_strips(gpu, kernel, problems_of({&item, 1}));
  item.params.first_blocks = first.blocks();

  plan.emplace_back(
      [&gpu, item, kernel, slices, column_slices](std::span<const Displacement> displacements) {
        const TraceScope trace(gpu, "resample");
        Scratch scratch(gpu);
        PlannedItem now = item;
        Grid grid{dim3(0, column_slices, slices / column_slices), dim3(kWarpSize, kWarpsPerBlock)};
        for (Problem& problem : now.problems()) {
          problem.desc.displace(displacements[item.index]);
          grid.blocks.x += problem.blocks();
          const size_t sums = size_t{SplitK::kSumsPerTile} * warps_of(problem) * slices;
          if (slices > 1)
            problem.split_k = {slices, false, scratch.array<Fragment>(sums * kWarpSize)};
        }
        launch(gpu, kernel, grid, now.params);
        if (slices == 1) return;
        for (Problem& problem : now.problems()) problem.split_k.is_reduction = true;
        grid.blocks.y = grid.blocks.z = 1;
        launch(gpu, kernel, grid, now.params);
      });
}

// `on_device` has room for two problems an item.
void plan_list(Gpu& gpu, std::span<PlannedItem> items, Problem* on_device, Plan& plan) {
  const auto kernel = items[0].kernels.list;
  choose_strips(gpu, kernel, problems_of(items));

  std::vector<Problem> problems;
  std::vector<ListEntry> entries;
  std::vector<size_t> indices;
  int blocks = 0;
  for (PlannedItem& item : items) {
    entries.push_back({blocks, blocks + item.problems()[0].blocks(), on_device + problems.size()});
    indices.push_back(item.index);
    for (const Problem& problem : item.problems())
      blocks += problems.emplace_back(problem).blocks();
  }
  gpu.write(on_device, problems.data(), problems.size() * sizeof(Problem));

  plan.emplace_back([=, &gpu](std::span<const Displacement> displacements) mutable {
    const TraceScope trace(gpu, "resample a list");
    Scratch scratch(gpu);
    for (size_t i = 0; i < entries.size(); ++i) entries[i].displacement = displacements[indices[i]];
    launch(gpu, kernel, {dim3(blocks), dim3(kWarpSize, kWarpsPerBlock)},
           List::of(entries, [&](auto list) { return scratch.copy_of(list); }));
  });
}

// A list has no split-K. Its items go alone if that would shorten them by more than their number.
bool shares_launch(const Gpu& gpu, std::span<PlannedItem> items) {
  int warps = 0;
  for (const PlannedItem& item : items) warps += warps_of(item.params.problems[0]);
  return std::ranges::all_of(items, [&](PlannedItem& item) {
    return slices_for(gpu, item.problems(), warps) <= static_cast<int>(items.size());
  });
}

}  // namespace

void plan_passes(Gpu& gpu, TableCache& tables, std::span<const ItemPasses> items, Plan& plan) {
  WeightMatrices matrices(gpu, tables);
  std::map<void (*)(List), std::vector<PlannedItem>> lists;
  for (const ItemPasses& item : items) {
    if (items.size() < kMinGenericList && plan_unscaled(gpu, item, plan)) continue;
    const Kernels kernels = choose_kernels(item.passes, items.size());
    lists[kernels.list].push_back(prepare(gpu, tables, matrices, item, kernels));
  }
  matrices.build();
  for (auto& [kernel, list] : lists) {
    if (kernel != nullptr && list.size() > 1) {
      // This is borrowed either way, so that a crop that changes the answer allocates nothing.
      uint8_t* memory = tables.borrow(gpu, list.size() * sizeof(KernelParams::problems));
      if (shares_launch(gpu, list)) {
        plan_list(gpu, list, reinterpret_cast<Problem*>(memory), plan);
        continue;
      }
    }
    for (const PlannedItem& item : list) plan_alone(gpu, item, plan);
  }
}

}  // namespace cudafx::detail::resample
