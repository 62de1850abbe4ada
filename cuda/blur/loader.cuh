// Which of the loaders of picture/load.cuh unpacks a plane for the blurs.
#pragma once

#include "blur/samples.h"
#include "picture/load.cuh"

namespace cudafx::detail::blur {

template <SampleKind kKind, int kTexelBytes>
inline constexpr int kChannelsOf = kKind == SampleKind::U16 ? kTexelBytes / 2 : kTexelBytes;

template <SampleKind kKind, int kTexelBytes>
using LoaderOf = std::conditional_t<
    (kChannelsOf<kKind, kTexelBytes> > 2),
    std::conditional_t<kKind == SampleKind::Premultiplied, Premultiplied<PixelLoader<4, 4>>,
                       PixelLoader<kTexelBytes, kTexelBytes>>,
    BitsLoader<kTexelBytes, kChannelsOf<kKind, kTexelBytes>,
               kKind == SampleKind::U16 ? SampleBits::UpTo16 : SampleBits::Byte>>;

// The channels are the texel's samples in order, except that alpha comes last if `is_alpha_first`.
template <SampleKind kKind, int kTexelBytes>
__device__ __forceinline__ LoaderOf<kKind, kTexelBytes> loader_of(const Plane& plane,
                                                                  const SampleCoding& coding,
                                                                  bool is_alpha_first) {
  using Pixels = PixelLoader<kTexelBytes, kTexelBytes>;
  if constexpr (kChannelsOf<kKind, kTexelBytes> > 2) {
    return {
        Pixels{{plane},
               {is_alpha_first ? Pixels::selector(1, 2) : Pixels::selector(0, 1),
                is_alpha_first ? Pixels::selector(3, 0) : Pixels::selector(2, kTexelBytes - 1)}}};
  } else if constexpr (kKind == SampleKind::U16) {
    return {{plane}, {coding.shift, 16 + coding.shift}, static_cast<uint32_t>(coding.peak)};
  } else {
    return {{plane}, {0, 8}, 255};
  }
}

}  // namespace cudafx::detail::blur
