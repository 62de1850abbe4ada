// The host side of strips.cuh: which planes it blurs, with which kernel, and how tall a strip is.

#include <algorithm>

#include "blur/patch.h"
#include "blur/strips.cuh"

namespace cudafx::detail::blur {
namespace {

StripPlane strip_plane_of(const PlaneBlur& blur) {
  const bool is_aligned = blur.in.is_aligned(16) && blur.out.is_aligned(16);
  StripPlane plane{blur.in, blur.out, is_aligned, 0, blur.packed_chroma, {}};
  std::ranges::copy(blur.y.taps(), plane.taps[kVerticalFilter]);
  for (int byte = 0; byte < (blur.packed_chroma.exists() ? 2 : 1); ++byte)
    std::ranges::copy(blur.horizontal_taps(byte), plane.taps[kHorizontalFilter + byte]);
  return plane;
}

// Shorter strips give more parallelism, but each filters the halo above and below it again. So
// strips are the shortest with which all blocks are still resident at once, in a single wave.
template <class Traits, class ChromaTraits = Traits>
void launch_strips(Gpu& gpu, std::span<const PlaneBlur> blurs) {
  StripParams params{{}, blurs[0].coding};
  std::ranges::transform(blurs, params.planes, strip_plane_of);
  Grid grid{dim3(0, 0, blurs.size()), kStripThreads,
            max(sizeof(StripStorage<Traits>), sizeof(StripStorage<ChromaTraits>))};
  const auto kernel = blur_strips<Traits, ChromaTraits>;
  const int resident = resident_blocks(gpu, kernel, kStripThreads, grid.shared_bytes);
  const int wave = gpu.multiprocessors() * min(resident, tuning::strip_min_blocks(Traits::kChunks));
  for (int steps = 1, blocks = wave + 1; blocks > wave && grid.blocks.y != 1; ++steps) {
    blocks = grid.blocks.y = 0;
    for (StripPlane& plane : std::span(params.planes, blurs.size())) {
      // A plane with a shorter filter takes more steps in the same time.
      const bool is_chroma = plane.in.texel_bytes != Traits::kTexelBytes;
      plane.steps_per_strip = is_chroma ? steps * Traits::kChunks / ChromaTraits::kChunks : steps;
      const unsigned columns = ceil_div(plane.in.row_bytes(), Traits::kBlockBytes);
      const unsigned rows = ceil_div(plane.in.height, kFragmentSide * plane.steps_per_strip);
      grid.blocks = {max(grid.blocks.x, columns), max(grid.blocks.y, rows), grid.blocks.z};
      blocks += static_cast<int>(columns * rows);
    }
  }
  launch(gpu, kernel, grid, params);
}

template <int kChunks>
auto launcher_for(std::span<const PlaneBlur> blurs) {
  using enum SampleKind;
  const PlaneBlur& first = blurs[0];
  if (first.packed_chroma.exists())
    return &launch_strips<StripTraits<2, U8, kChunks, ByteOrder::Packed422>>;
  if (first.coding.alpha_rotation != 0)
    return &launch_strips<StripTraits<4, Premultiplied, kChunks, ByteOrder::AlphaFirst>>;
  if (first.coding.kind == Premultiplied)
    return &launch_strips<StripTraits<4, Premultiplied, kChunks>>;
  if (first.coding.kind == U16)
    return &launch_strips<StripTraits<2, U16, kChunks>, StripTraits<4, U16, kChunks>>;
  if (first.in.texel_bytes == 4) return &launch_strips<StripTraits<4, U8, kChunks>>;
  if (first.in.texel_bytes == 3) return &launch_strips<StripTraits<3, U8, kChunks>>;
  // Subsampled chroma has half the sigma of its luma, and so mostly fits a shorter filter.
  if (kChunks == kMaxChunks && blurs.back().radius() <= radius_of_chunks(3))
    return &launch_strips<StripTraits<1, U8, kMaxChunks>, StripTraits<2, U8, 3>>;
  return &launch_strips<StripTraits<1, U8, kChunks>, StripTraits<2, U8, kChunks>>;
}

int longest_radius(std::span<const PlaneBlur> blurs) {
  return std::ranges::max(blurs, {}, &PlaneBlur::radius).radius();
}

}  // namespace

// The longest direct filter is slower than a coarse grid, unless that grid would be nearly as fine
// as the plane. Once one plane needs the longest filter, the others join its launch.
bool prefers_direct_blur(Gpu& /*gpu*/, const PlaneBlur& plane, std::span<const PlaneBlur> frame) {
  const auto beats_coarse_grid = [](const PlaneBlur& blur) {
    const Gaussian& narrower = blur.x.sigma < blur.y.sigma ? blur.x : blur.y;
    return blur.radius() <= kMaxDirectRadius &&
           (CoarseAxis::spacing_for(narrower, blur.coding) < tuning::kMinGridSpacing ||
            blur.packed_chroma.exists());
  };
  const int chunks = std::ranges::any_of(frame, beats_coarse_grid) ? kMaxChunks : 3;
  return beats_coarse_grid(plane) || longest_radius(frame) <= radius_of_chunks(chunks);
}

void blur_directly(Gpu& gpu, std::span<const PlaneBlur> planes) {
  const TraceScope trace(gpu, "direct blur on tensor cores");
  while (!planes.empty()) {
    const std::span batch = planes.first(min<size_t>(planes.size(), kMaxPlanes));
    const int radius = longest_radius(batch);
    const auto launcher = radius <= radius_of_chunks(2)   ? launcher_for<2>(batch)
                          : radius <= radius_of_chunks(3) ? launcher_for<3>(batch)
                                                          : launcher_for<kMaxChunks>(batch);
    launcher(gpu, batch);
    planes = planes.subspan(batch.size());
  }
}

}  // namespace cudafx::detail::blur
