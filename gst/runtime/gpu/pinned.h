// An allocator of pinned (page-locked) host memory, which the GPU transfers at the full bandwidth
// of the bus. Other elements see ordinary system memory.
#pragma once

#include "runtime/gpu/context.h"

namespace cudafx::gst {

ObjectPtr<GstAllocator> new_pinned_allocator(GstCudaContext* context);

}  // namespace cudafx::gst
