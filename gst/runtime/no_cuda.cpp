#include "core/error.h"
#include "runtime/backend.h"

namespace cudafx::gst {

std::unique_ptr<Backend> open_cuda_backend(GstElement* /*element*/, int /*device_id*/,
                                           int /*threads*/, const CancelFlag& /*cancelled*/) {
  throw Error(Cause::Device, "this build of cudafx has no CUDA back end");
}

void offer_cuda_context(GstElement* /*element*/, GstContext* /*context*/) {}

const GstVideoInfo* cuda_memory_layout(GstMemory* /*memory*/) {
  return nullptr;
}

}  // namespace cudafx::gst
