#include "core/error.h"
#include "runtime/backend.h"

namespace cudafx::gst {

std::unique_ptr<Backend> open_cuda_backend(GstElement* /*element*/, int /*device_id*/,
                                           int /*threads*/, const CancelFlag& /*cancelled*/) {
  const bool has_gpu = g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS);
  throw Error(has_gpu ? Cause::Device : Cause::NoDevice,
              "this build of cudafx has no CUDA back end");
}

void offer_cuda_context(GstElement* /*element*/, GstContext* /*context*/) {}

const GstVideoInfo* cuda_memory_layout(GstMemory* /*memory*/) {
  return nullptr;
}

}  // namespace cudafx::gst
