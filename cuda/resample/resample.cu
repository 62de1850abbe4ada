// Prepares passes for their kernel, and shares their tiles out among warps.

#include <algorithm>

#include "picture/copy.h"
#include "picture/scratch.h"
#include "resample/dispatch.cuh"

namespace cudafx::detail::resample {
namespace {

// Gray has no chroma, and the recipe makes nothing of those slots. Letting them read one sample of
// luma over and over spares it readers of its own.
void stand_in_for_chroma(Pass& pass, const Channel& luma, int first_slot) {
  if (pass.desc.sources[first_slot].exists()) return;
  const Size size = Orientation{.transposes = pass.desc.transposes}.turned(pass.desc.target.size);
  const auto one_sample = [](int outputs) {
    return FilterAxis{.outputs = outputs, .step = 0, .length = 1};
  };
  for (const int slot : {first_slot, first_slot + 1})
    pass.desc.sources[slot] = {{luma.plane.crop({0, 0, 1, 1}), luma.first_bit, luma.depth},
                               pass.filter_count};
  pass.filters[pass.filter_count++] = {one_sample(size.width), one_sample(size.height)};
}

// Makes the pass take sums, as the products leave them, in place of code values.
void fold_sums_in(Pass& pass) {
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

// Planes at odd addresses are rare, and are copied to where the loaders can take them.
void align_sources(Gpu& gpu, Scratch& scratch, PassDescriptor& desc) {
  std::vector<PlaneCopy> copies;
  const auto align = [&](Plane& plane) {
    if (plane.data == nullptr || suits_loaders(plane)) return;
    auto copy = std::ranges::find_if(copies, [&](const PlaneCopy& made) {
      return made.from.data == plane.data && made.from.width == plane.width;
    });
    if (copy == copies.end())
      copy = copies.insert(copy, {plane, scratch_plane(scratch, plane.size(), plane.texel_bytes)});
    plane = copy->to;
  };
  for (Source& source : desc.sources) align(source.channel.plane);
  align(desc.alpha_plane.plane);
  copy_planes(gpu, copies);
}

const EotfTable* eotf_table_on(Gpu& gpu, TableCache& tables, Transfer transfer) {
  const TableCache::Entry entry =
      tables.next(gpu, {{.outputs = 1, .readable = {}}, {static_cast<int>(transfer)}},
                  [](const FilterAxis&) { return sizeof(EotfTable); });
  if (entry.is_stale) gpu.write(entry.memory, &EotfTable::of(transfer), sizeof(EotfTable));
  return reinterpret_cast<const EotfTable*>(entry.memory);
}

Size blocks_for(const Problem& problem) {
  return {ceil_div(problem.warp_tiles.width, kWarpsPerBlock),
          ceil_div(problem.warp_tiles.height, problem.strip_height)};
}

Problem problem_for(const Pass& pass, WeightMatrices& matrices, int single_step_tiles,
                    Precision precision) {
  const Target& target = pass.desc.target;
  const bool transposes = pass.desc.transposes;
  Problem problem{};
  problem.desc = pass.desc;
  if (target.horizontal_taps[0] != 0) problem.columns = {4, kWarpsPerBlock};
  if (target.vertical_taps[0] != 0) problem.rows = {2};
  const auto layout = [&](bool sources_are_rows) {
    const bool outputs_are_rows = sources_are_rows != transposes;
    return WeightLayout{outputs_are_rows ? problem.rows : problem.columns, sources_are_rows,
                        outputs_are_rows, precision == Precision::SplitHalf ? 2 : 1,
                        outputs_are_rows ? 1 : max(single_step_tiles, 1)};
  };
  problem.is_single_step = single_step_tiles > (transposes ? 1 : 0);
  for (int i = 0; i < pass.filter_count; ++i) {
    problem.horizontal[i] = matrices.add(pass.filters[i].x, layout(false));
    problem.vertical[i] = matrices.add(pass.filters[i].y, layout(true));
    problem.is_single_step &=
        problem.horizontal[i].k_tiles == 1 && problem.vertical[i].k_tiles == 1;
  }
  problem.warp_tiles = {ceil_div(problem.columns.tiles(target.size.width),
                                 problem.is_single_step ? single_step_tiles : 1),
                        problem.rows.tiles(target.size.height)};
  problem.is_matrix_to_rgba = pass.desc.is_matrix_to_rgba();
  problem.is_matrix_to_nv12 =
      pass.desc.has_matrix && target.subsamples && target.plane_count == 2 && !target.dithers;
  problem.block_columns = blocks_for(problem).width;
  return problem;
}

// Enough to fill the chip, while each has many more samples to read than sums to write.
int slices_for(const Gpu& gpu, const Problem& problem) {
  const int rows = problem.vertical[0].k_tiles;
  const int worthwhile = min(rows, rows * problem.horizontal[0].k_tiles / kMinKTilesPerSlice);
  const Size warps = problem.warp_tiles;
  return max(min(gpu.multiprocessors() * kResidentWarps / (warps.width * warps.height), worthwhile),
             1);
}

// What a gang costs, in products of a chunk, by the instructions that a profile counts.
int cost_of(const Problem& problem) {
  if (problem.is_single_step) return kSingleStepCost;
  int cost = problem.desc.transposes ? kTransposedEpilogueCost : kEpilogueCost;
  for (const Source& source : problem.desc.sources) {
    if (source.exists())
      cost += problem.horizontal[source.filter].k_tiles * problem.vertical[source.filter].k_tiles;
  }
  return cost;
}

// Strips that all take about as long, and whose blocks all fit in `resident_blocks` at once. If
// that would leave much of it idle, they are short instead, and take transposes.
void choose_strips(std::span<Problem> problems, int resident_blocks) {
  const auto blocks_within = [&](double budget) {
    int blocks = 0;
    for (Problem& problem : problems) {
      problem.strip_height = max(static_cast<int>(budget / cost_of(problem)), 1);
      blocks += blocks_for(problem).width * blocks_for(problem).height;
    }
    return blocks;
  };
  double share = 0;
  for (const Problem& problem : problems)
    share += 1.0 * blocks_for(problem).width * blocks_for(problem).height * cost_of(problem) /
             resident_blocks;
  if (problems[0].desc.has_colour_steps) return void(blocks_within(share / kColourMappingWaves));
  for (double budget = share; budget < kMaxWaveStretch * share; budget += share / 32) {
    if (blocks_within(budget) <= resident_blocks) return;
  }
  blocks_within(share / kWaves);
}

}  // namespace

void run_passes(Gpu& gpu, TableCache& tables, std::span<const Pass> passes) {
  const PassDescriptor& first = passes[0].desc;
  // Alpha premultiplies only bytes, and only in the kernels that aren't precise.
  const bool premultiplies = passes.back().desc.alpha_mode == AlphaMode::Weighted ||
                             first.alpha_mode == AlphaMode::Weighted;
  const Kernels kernels = first.has_colour_steps ? colour_kernels_for(first)
                          : first.target.is_deep() && !premultiplies
                              ? kernels_for<Precision::SplitHalf>(passes)
                              : kernels_for<Precision::Half>(passes);
  Scratch scratch(gpu);
  WeightMatrices matrices(gpu, tables);
  KernelParams params{};
  const std::span problems(params.problems, passes.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    Pass pass = passes[i];
    const PassDescriptor& desc = pass.desc;
    if (i == 1 || desc.has_matrix || desc.target.quantisers[1].peak > 0)
      stand_in_for_chroma(pass, passes[0].desc.sources[0].channel, i == 1 ? 0 : 1);
    fold_sums_in(pass);
    if (desc.has_colour_steps) params.colour_steps = pass.colour_steps;
    problems[i] = problem_for(pass, matrices, kernels.single_step_tiles[i], kernels.precision);
    align_sources(gpu, scratch, problems[i].desc);
  }
  matrices.build();
  if (first.has_colour_steps)
    params.eotf_table = eotf_table_on(gpu, tables, params.colour_steps.map.from());

  const std::span twins = passes[0].twins;
  const int copies = max<int>(twins.size(), 1);
  const int slices =
      problems.back().is_single_step || copies > 1 ? 1 : slices_for(gpu, problems[0]);
  const int warps = gpu.multiprocessors() *
                    (problems[0].is_single_step ? kernels.single_step_warps : kResidentWarps);
  if (slices == 1) choose_strips(problems, max(warps / kWarpsPerBlock / copies, 1));
  Grid grid{dim3(0, copies, slices), dim3(kWarpSize, kWarpsPerBlock)};
  for (Problem& problem : problems) {
    grid.blocks.x += blocks_for(problem).width * blocks_for(problem).height;
    if (&problem == &problems[0]) params.first_blocks = grid.blocks.x;
    const size_t sums = size_t{SplitK::kSumsPerTile} * problem.warp_tiles.width *
                        problem.warp_tiles.height * slices;
    if (slices > 1) problem.split_k = {slices, false, scratch.array<Fragment>(sums * kWarpSize)};
  }
  if (!twins.empty()) {
    using Nv12 = Planes<SemiPlanar8, Precision::Half>;
    std::array<Twin, kMostTwins> all{};
    std::ranges::copy(twins, all.begin());
    return launch(gpu, resample_twins<Nv12::Luma, Nv12::Chroma>, grid, params, all);
  }
  launch(gpu, problems[0].is_single_step ? kernels.single_step : kernels.general, grid, params);
  if (slices == 1) return;
  for (Problem& problem : problems) problem.split_k.is_reduction = true;
  grid.blocks.z = 1;
  launch(gpu, kernels.general, grid, params);
}

}  // namespace cudafx::detail::resample
