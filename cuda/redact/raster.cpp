#include "redact/raster.h"

#include <algorithm>
#include <utility>

namespace cudafx::detail::redact {
namespace {

struct CpuTeam {
  const Cpu& cpu;

  void for_each(int begin, int end, const auto& work) const {
    for (int i = begin; i < end; ++i) {
      cpu.throw_if_cancelled();
      work(i);
    }
  }
  static void set_bits(uint32_t& word, uint32_t bits) { word |= bits; }
};

}  // namespace

void run_raster(Cpu& cpu, const Raster& raster, const Groups& shapes) {
  const auto& all = raster.feather.hidden;
  cpu.split_rows({all.end_word() - all.first_word(), all.rows()}, [&](int begin, int end) {
    blur::Stencil band = raster.band(begin, end - begin);
    std::vector<uint32_t> words(size_t{Raster::kBitmaps} * band.size());
    band.words = words.data();
    raster.run(CpuTeam{cpu}, band, shapes.groups, shapes.primitives.data());
  });
}

blur::Feather rasterise(Scratch& scratch, const ChromaGrid& grid, Groups& shapes, Purpose purpose,
                        int feather) {
  const int shift = std::countr_zero(static_cast<unsigned>(grid.block.height));
  const int margin = purpose == Purpose::Hide ? feather : 0;
  const Size dilation{round_up(margin, grid.block.width), round_up(margin, grid.block.height)};
  Rect bounds;
  size_t word_count = 0;
  for (Group& group : shapes.groups) {
    group.bounds = grid.cover(group.bounds.grown(dilation));
    group.stencil = {nullptr, group.bounds, shift};
    bounds = bounds.joined(group.bounds);
    word_count += group.stencil.size();
  }
  if (bounds.empty()) return {};

  // Scratch is borrowed by the size of the frame, so that moving regions don't have to allocate.
  const size_t frame_words = blur::Stencil{nullptr, grid.frame, shift}.size();
  uint32_t* words = scratch.array<uint32_t>(max(word_count, 2 * frame_words));
  auto* hidden = feather > 0 ? scratch.array<blur::HiddenWord>(frame_words) : nullptr;

  // A lone rectangle with hard edges needs no stencil, and most frames have nothing else.
  bool has_stencils = false;
  for (Group& group : shapes.groups) {
    const auto& [box, shape] = shapes.primitives[group.first_primitive];
    const auto overlaps = [&](const Group& other) { return other.bounds.meets(group.bounds); };
    if (feather > 0 || shape != Shape::Rectangle || box != group.bounds ||
        std::any_of(shapes.groups.data(), &group, overlaps)) {
      group.stencil.words = std::exchange(words, words + group.stencil.size());
      has_stencils = true;
    }
  }
  if (!has_stencils) return {};

  // What is hidden around revealed regions begins in the next row of blocks.
  bounds = grid.cover(bounds.grown(grid.block));
  const Raster raster{grid, purpose, dilation, {{hidden, bounds, shift}, feather + 1}};
  const TraceScope trace(scratch.device(), "rasterise regions");
  on_backend(scratch.device(), [&](auto& backend) { run_raster(backend, raster, shapes); });
  return raster.feather;
}

}  // namespace cudafx::detail::redact
