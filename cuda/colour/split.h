// Full 4:4:4 carried in 4:2:0 frames. People record this layout, so it never changes.
//
//           luma plane                 chroma plane, as plain rows of `width` bytes
//   A       Y                          the even rows of V
//   B       U                          the odd rows of V
//   Both    A above B, in each plane
#pragma once

#include "colour/convert.h"

namespace cudafx {

enum class SplitPart : uint8_t { A, B, Both };

// From any RGB format of even width and height to NV12. The siting and the fields play no part.
void split(Device& device, const Picture& rgb, const Picture& nv12, SplitPart part);

// From SplitPart::Both, as NV12 or as the I420 that a decoder makes of it, to Y444. Exact.
void merge(Device& device, const Picture& both, const Picture& y444);

}  // namespace cudafx
