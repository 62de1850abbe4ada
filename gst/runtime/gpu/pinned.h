// System memory that the GPU reaches at the bus's full speed. To everyone else it is plain memory.
#pragma once

#include "runtime/gpu/context.h"

namespace cudafx::gst {

ObjectPtr<GstAllocator> new_pinned_allocator(GstCudaContext* context);

}  // namespace cudafx::gst
