// The kernels that convert light. Decoders and desktops have their own, and the rest shares a few.
// Changing primaries magnifies errors, so they filter precisely even for 8 bits.

#include "resample/choice.cuh"

namespace cudafx {

Kernel lit_kernel_for(const PassDescriptor& desc) {
  const int luma_bytes = desc.sources[0].channel.plane.texel_bytes;
  const int chroma_bytes = desc.sources[1].channel.plane.texel_bytes;
  if (luma_bytes == 2 && chroma_bytes == 4 && desc.sources[0].channel.depth <= kSubnormalBits)
    return kernel_of<Lit<Layout<2, 4, true, true, false>::Both>>();
  if (luma_bytes == 1 && chroma_bytes == 2) return kernel_of<Lit<Layout<1, 2, true, true>::Both>>();
  if (luma_bytes == 4 && desc.alpha_mode == AlphaMode::Independent)
    return kernel_of<Lit<Layout<4, 4, true, true>::Both>>();
  if (luma_bytes == 3) return long_kernel_of<Lit<Pixels<3, 3, false, true>>>();
  if (desc.alpha_mode == AlphaMode::Weighted) return long_kernel_of<Lit<AnyChannels<false>>>();
  return long_kernel_of<Lit<AnyChannels<true>>>();
}

}  // namespace cudafx
