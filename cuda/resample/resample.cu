// Prepares passes for their kernel, and shares their tiles out among warps.

#include <algorithm>

#include "picture/copy.h"
#include "picture/scratch.h"
#include "resample/choice.cuh"

namespace cudafx {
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

const EotfTable* light_table_on(Gpu& gpu, TableCache& tables, Transfer transfer) {
  const TableCache::Entry entry =
      tables.next(gpu, {{.outputs = 1, .readable = {}}, {static_cast<int>(transfer)}},
                  [](const FilterAxis&) { return sizeof(EotfTable); });
  if (entry.is_stale) gpu.write(entry.memory, &EotfTable::of(transfer), sizeof(EotfTable));
  return reinterpret_cast<const EotfTable*>(entry.memory);
}

Size blocks_for(const Work& work) {
  return {ceil_div(work.gangs.width, kWarpsPerBlock), ceil_div(work.gangs.height, work.strip)};
}

Work work_for(const Pass& pass, Bands& bands, int short_gang, bool is_precise) {
  const Target& target = pass.desc.target;
  const bool turns = pass.desc.transposes;
  Work work{};
  work.desc = pass.desc;
  if (target.horizontal_taps[0] != 0) work.columns = {4, kWarpsPerBlock};
  if (target.vertical_taps[0] != 0) work.rows = {2};
  const auto layout = [&](bool reads_down) {
    const bool ends_down = reads_down != turns;
    return BandLayout{ends_down ? work.rows : work.columns, reads_down, ends_down, is_precise,
                      ends_down ? 1 : max(short_gang, 1)};
  };
  work.is_short = short_gang > (turns ? 1 : 0);
  for (int i = 0; i < pass.filter_count; ++i) {
    work.across[i] = bands.add(pass.filters[i].x, layout(false));
    work.down[i] = bands.add(pass.filters[i].y, layout(true));
    work.is_short &= work.across[i].chunks == 1 && work.down[i].chunks == 1;
  }
  work.gangs = {ceil_div(work.columns.groups(target.size.width), work.is_short ? short_gang : 1),
                work.rows.groups(target.size.height)};
  work.is_matrix_to_rgba = pass.desc.is_matrix_to_rgba();
  work.mixes_to_nv12 =
      pass.desc.has_matrix && target.subsamples && target.plane_count == 2 && !target.dithers;
  work.block_columns = blocks_for(work).width;
  return work;
}

// Enough to fill the chip, while each has many more samples to read than sums to write.
int slices_for(const Gpu& gpu, const Work& work) {
  constexpr int kLeastChunks = 12;
  const int rows = work.down[0].chunks;
  const int worthwhile = min(rows, rows * work.across[0].chunks / kLeastChunks);
  const Size warps = work.gangs;
  return max(min(gpu.multiprocessors() * kResidentWarps / (warps.width * warps.height), worthwhile),
             1);
}

// What a gang costs, in products of a chunk, by the instructions that a profile counts.
int effort_of(const Work& work) {
  if (work.is_short) return 19;
  int effort = work.desc.transposes ? 12 : 6;
  for (const Source& source : work.desc.sources) {
    if (source.exists())
      effort += work.across[source.filter].chunks * work.down[source.filter].chunks;
  }
  return effort;
}

// Strips that all take about as long, and whose blocks all fit in `room` at once. If that
// would leave much of it idle, they are short instead, and take turns.
void choose_strips(std::span<Work> works, int room) {
  const auto blocks_within = [&](double budget) {
    int blocks = 0;
    for (Work& work : works) {
      work.strip = max(static_cast<int>(budget / effort_of(work)), 1);
      blocks += blocks_for(work).width * blocks_for(work).height;
    }
    return blocks;
  };
  double share = 0;
  for (const Work& work : works)
    share += 1.0 * blocks_for(work).width * blocks_for(work).height * effort_of(work) / room;
  // Beside converting light, starting a strip costs little.
  if (works[0].desc.has_colour_steps) return void(blocks_within(share / 4));
  for (double budget = share; budget < 1.3 * share; budget += share / 32) {
    if (blocks_within(budget) <= room) return;
  }
  blocks_within(share / 3);
}

}  // namespace

void run_passes(Gpu& gpu, TableCache& tables, std::span<const Pass> passes) {
  const PassDescriptor& first = passes[0].desc;
  // Alpha weighs only bytes, and only in the kernels that aren't precise.
  const bool weighs = passes.back().desc.alpha_mode == AlphaMode::Weighted ||
                      first.alpha_mode == AlphaMode::Weighted;
  const Kernel kernel = first.has_colour_steps              ? lit_kernel_for(first)
                        : first.target.is_deep() && !weighs ? kernel_for<true>(passes)
                                                            : kernel_for<false>(passes);
  Scratch scratch(gpu);
  Bands bands(gpu, tables);
  Job job{};
  const std::span works(job.passes, passes.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    Pass pass = passes[i];
    const PassDescriptor& desc = pass.desc;
    if (i == 1 || desc.has_matrix || desc.target.quantisers[1].peak > 0)
      stand_in_for_chroma(pass, passes[0].desc.sources[0].channel, i == 1 ? 0 : 1);
    fold_sums_in(pass);
    if (desc.has_colour_steps) job.colour_steps = pass.colour_steps;
    works[i] = work_for(pass, bands, kernel.short_gangs[i], kernel.is_precise);
    align_sources(gpu, scratch, works[i].desc);
  }
  bands.build();
  if (first.has_colour_steps)
    job.light_table = light_table_on(gpu, tables, job.colour_steps.map.from());

  const std::span twins = passes[0].twins;
  const int copies = max<int>(twins.size(), 1);
  const int slices = works.back().is_short || copies > 1 ? 1 : slices_for(gpu, works[0]);
  const int warps =
      gpu.multiprocessors() * (works[0].is_short ? kernel.short_warps : kResidentWarps);
  if (slices == 1) choose_strips(works, max(warps / kWarpsPerBlock / copies, 1));
  Grid grid{dim3(0, copies, slices), dim3(kWarpSize, kWarpsPerBlock)};
  for (Work& work : works) {
    grid.blocks.x += blocks_for(work).width * blocks_for(work).height;
    if (&work == &works[0]) job.first_blocks = grid.blocks.x;
    const size_t sums =
        size_t{Slicing::kSumsPerTile} * work.gangs.width * work.gangs.height * slices;
    if (slices > 1) work.slicing = {slices, false, scratch.array<Fragment>(sums * kWarpSize)};
  }
  if (!twins.empty()) {
    using Nv12 = Layout<1, 2, true, false>;
    std::array<Twin, kMostTwins> all{};
    std::ranges::copy(twins, all.begin());
    return launch(gpu, resample_twins<Nv12::Luma, Nv12::Chroma>, grid, job, all);
  }
  launch(gpu, works[0].is_short ? kernel.if_short : kernel.if_long, grid, job);
  if (slices == 1) return;
  for (Work& work : works) work.slicing.adds_up = true;
  grid.blocks.z = 1;
  launch(gpu, kernel.if_long, grid, job);
}

}  // namespace cudafx
