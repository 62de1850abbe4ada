// All that differs between GStreamer 1.22 and later.
//
// From 1.24, CUDA memory names the stream that its contents are ordered on, and nobody waits.
// In 1.22 memory has no stream: each element works on its own, and finishes before it pushes.
#pragma once

#include <memory>

#include "core/gpu.h"
#include "runtime/gpu/context.h"

namespace cudafx::gst {

// Null is the default stream.
using SharedStream = std::shared_ptr<CUstream_st>;

// Throws if the running GStreamer orders memory by streams and this build doesn't know of them.
SharedStream new_stream(GstCudaContext* context);

SharedStream stream_of(GstCudaMemory* memory);
SharedStream stream_in(GstStructure* pool_config);
void set_stream(GstStructure* pool_config, const SharedStream& stream);

// Whether work that writes the memory may still be queued on its stream.
bool is_being_written(GstCudaMemory* memory);
void wait_until_written(GstCudaMemory* memory);

}  // namespace cudafx::gst
