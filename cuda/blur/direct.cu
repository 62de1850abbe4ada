// Which blurs the GPU does directly, with which kernel, and in how tall strips.

#include <algorithm>

#include "blur/patch.h"
#include "blur/strips.cuh"

namespace cudafx {
namespace {

using namespace strips;

Part part_for(const PlaneBlur& job) {
  Part part{job.in, job.out,          job.in.is_aligned(16) && job.out.is_aligned(16),
            0,      job.interleaving, {}};
  std::ranges::copy(job.y.taps(), part.taps[kDown]);
  for (int byte = 0; byte < (job.interleaving.exists() ? 2 : 1); ++byte)
    std::ranges::copy(job.taps_across(byte), part.taps[1 + byte]);
  return part;
}

// Strips as low as the chip can still hold in one wave: each repeats the halo above and below it.
template <class S, class Pairs = S>
void launch_strips(Gpu& gpu, std::span<const PlaneBlur> jobs) {
  DirectBlur all{{}, jobs[0].samples};
  std::ranges::transform(jobs, all.parts, part_for);
  Grid grid{dim3(0, 0, jobs.size()), kThreads, max(sizeof(Space<S>), sizeof(Space<Pairs>))};
  const int room = gpu.multiprocessors() * resident_blocks(S::kChunks);
  for (int steps = 1, blocks = room + 1; blocks > room && grid.blocks.y != 1; ++steps) {
    blocks = grid.blocks.y = 0;
    for (Part& part : std::span(all.parts, jobs.size())) {
      part.steps_per_block =
          part.in.texel_bytes == S::kBytes ? steps : steps * S::kChunks / Pairs::kChunks;
      const unsigned columns = ceil_div(part.in.row_bytes(), S::kBlockBytes);
      const unsigned strips = ceil_div(part.in.height, 16 * part.steps_per_block);
      grid.blocks = {max(grid.blocks.x, columns), max(grid.blocks.y, strips), grid.blocks.z};
      blocks += static_cast<int>(columns * strips);
    }
  }
  launch(gpu, blur_strips<S, Pairs>, grid, all);
}

template <int kChunks>
auto launcher_for(std::span<const PlaneBlur> jobs) {
  using enum SampleKind;
  const PlaneBlur& job = jobs[0];
  if (job.interleaving.exists())
    return &launch_strips<Shape<2, Bytes, kChunks, Order::Interleaved>>;
  if (job.samples.alpha_rotation != 0)
    return &launch_strips<Shape<4, Weighted, kChunks, Order::AlphaFirst>>;
  if (job.samples.kind == Weighted) return &launch_strips<Shape<4, Weighted, kChunks>>;
  if (job.samples.kind == Shorts)
    return &launch_strips<Shape<2, Shorts, kChunks>, Shape<4, Shorts, kChunks>>;
  if (job.in.texel_bytes == 4) return &launch_strips<Shape<4, Bytes, kChunks>>;
  if (job.in.texel_bytes == 3) return &launch_strips<Shape<3, Bytes, kChunks>>;
  // Subsampled chroma mostly needs only half the reach.
  if (kChunks == kMaxChunks && jobs.back().radius() <= kMaxReach / 2)
    return &launch_strips<Shape<1, Bytes, kMaxChunks>, Shape<2, Bytes, 3>>;
  return &launch_strips<Shape<1, Bytes, kChunks>, Shape<2, Bytes, kChunks>>;
}

int longest_radius(std::span<const PlaneBlur> jobs) {
  return std::ranges::max(jobs, {}, &PlaneBlur::radius).radius();
}

}  // namespace

// The longest bands are slower than a coarse grid, unless that would be hardly coarser than the
// picture. If one plane needs them, the others join its launch.
bool suits_direct_blur(Gpu& /*gpu*/, const PlaneBlur& job, std::span<const PlaneBlur> frame) {
  const auto needs_it = [](const PlaneBlur& part) {
    const int step =
        CoarseAxis::step_for(part.x.sigma < part.y.sigma ? part.x : part.y, part.samples);
    return part.radius() <= kMaxReach && (step < 3 || part.interleaving.exists());
  };
  return needs_it(job) || longest_radius(frame) <=
                              (std::ranges::any_of(frame, needs_it) ? kMaxReach : kMaxReach / 2);
}

void blur_directly(Gpu& gpu, std::span<const PlaneBlur> jobs) {
  const TraceScope trace(gpu, "direct blur on tensor cores");
  while (!jobs.empty()) {
    const std::span some = jobs.first(min<size_t>(jobs.size(), kMaxPlanes));
    const int radius = longest_radius(some);
    (radius <= 8    ? launcher_for<2>
     : radius <= 16 ? launcher_for<3>
                    : launcher_for<kMaxChunks>)(some)(gpu, some);
    jobs = jobs.subspan(some.size());
  }
}

}  // namespace cudafx
