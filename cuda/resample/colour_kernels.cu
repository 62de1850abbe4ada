// The kernels with colour steps. The formats of decoders and desktops have their own, and the rest
// share a few. A change of primaries magnifies errors, so even 8-bit output takes split operands.

#include "resample/dispatch.cuh"

namespace cudafx::detail::resample {

template <class Layout>
using ColourPlanes = WithColourSteps<typename Planes<Layout, Precision::SplitHalf>::Both>;

Kernels colour_kernels_for(const PassDescriptor& desc) {
  const int luma_bytes = desc.sources[0].channel.plane.texel_bytes;
  const int chroma_bytes = desc.sources[1].channel.plane.texel_bytes;
  if (luma_bytes == 2 && chroma_bytes == 4 && desc.sources[0].channel.depth <= kSubnormalBits) {
    // Phones record HDR in portrait, as a rotated landscape picture.
    Kernels kernels = kernels_of<ColourPlanes<SemiPlanar10>>();
    kernels.transposing_single_step =
        resample_item<Loops::SingleStep, Transposing<ColourPlanes<SemiPlanar10>>>;
    return kernels;
  }
  if (luma_bytes == 2 && chroma_bytes == 4) return kernels_of<ColourPlanes<SemiPlanar16>>();
  if (luma_bytes == 2 && desc.sources[1].exists()) return kernels_of<ColourPlanes<Planar16>>();
  if (luma_bytes == 1 && chroma_bytes == 2) return kernels_of<ColourPlanes<SemiPlanar8>>();
  if (luma_bytes == 4 && desc.alpha_mode == AlphaMode::Independent)
    return kernels_of<ColourPlanes<Packed32>>();
  if (luma_bytes == 3)
    return general_kernel_of<WithColourSteps<Pixels<3, 3, Precision::SplitHalf>>>();
  if (desc.alpha_mode == AlphaMode::Weighted)
    return general_kernel_of<WithColourSteps<AnyChannels<Precision::Half>>>();
  return general_kernel_of<WithColourSteps<AnyChannels<Precision::SplitHalf>>>();
}

}  // namespace cudafx::detail::resample
