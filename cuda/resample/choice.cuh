// Which kernel reads which input.
#pragma once

#include <algorithm>

#include "resample/kernel.cuh"

namespace cudafx {

struct Kernel {
  bool is_precise = false;
  void (*if_long)(Job) = nullptr;
  void (*if_short)(Job) = if_long;
  std::array<int, 2> short_gangs{};  // in each pass
  int short_warps = kResidentWarps;
};

template <class Reader>
Kernel kernel_of() {
  return {Reader::kPrecise,
          resample_tiles<Length::Long, Reader>,
          resample_tiles<Length::Short, Reader>,
          {1},
          Reader::kShortWarps};
}

template <class First, class Second = void>
Kernel long_kernel_of() {
  return {First::kPrecise, resample_tiles<Length::Long, First, Second>};
}

template <class Layout>
Kernel kernel_of(bool has_luma_apart) {
  using Luma = Layout::Luma;
  using Chroma = Layout::Chroma;
  if (!has_luma_apart) return kernel_of<typename Layout::Both>();
  return {.is_precise = Luma::kPrecise,
          .if_long = resample_tiles<Length::Either, Luma, Chroma>,
          .short_gangs = {Luma::kShortGang, Chroma::kShortGang}};
}

template <bool kPrecise>
Kernel kernel_for(std::span<const Pass> passes) {
  const PassDescriptor& desc = passes[0].desc;
  const Channel& luma = desc.sources[0].channel;
  const int luma_bytes = luma.plane.texel_bytes;
  const bool has_alpha = desc.alpha().exists();

  if (luma_bytes == 3) return kernel_of<Pixels<3, 3, false, kPrecise>>();
  if (luma_bytes == 4 && luma.depth == 8 && desc.sources[2].exists() &&
      passes[0].filter_count == 1) {
    if (!has_alpha) return kernel_of<Pixels<4, 3, false, kPrecise>>();
    if (desc.alpha_mode == AlphaMode::Independent)
      return kernel_of<Pixels<4, 4, false, kPrecise>>();
    if constexpr (!kPrecise) {
      if (desc.alpha_mode == AlphaMode::Weighted && !desc.target.is_deep())
        return kernel_of<Pixels<4, 4, true>>();
    }
  }
  const bool is_apart = !desc.has_matrix && desc.target.quantisers[1].peak == 0;
  const bool weighs = std::ranges::any_of(
      passes, [](const Pass& pass) { return pass.desc.alpha_mode != AlphaMode::Independent; });
  if (weighs || (has_alpha && is_apart))
    return long_kernel_of<AnyChannels<kPrecise>, AnyChannels<kPrecise>>();

  const Source& chroma = passes.size() == 2 ? passes[1].desc.sources[0] : desc.sources[1];
  const bool has_pairs = chroma.exists() && chroma.channel.plane.texel_bytes > luma_bytes;
  if (luma_bytes == 4) return kernel_of<Layout<4, 4, true, kPrecise>>(is_apart);
  if (luma_bytes == 2)
    return has_pairs ? kernel_of<Layout<2, 4, true, kPrecise>>(is_apart)
                     : kernel_of<Layout<2, 2, false, kPrecise>>(is_apart);
  return has_pairs ? kernel_of<Layout<1, 2, true, kPrecise>>(is_apart)
                   : kernel_of<Layout<1, 1, false, kPrecise>>(is_apart);
}

// Half of the kernels are compiled apart, since together they would hold up the build.
extern template Kernel kernel_for<true>(std::span<const Pass> passes);

Kernel lit_kernel_for(const PassDescriptor& desc);

}  // namespace cudafx
