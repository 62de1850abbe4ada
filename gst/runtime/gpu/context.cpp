#include "runtime/gpu/context.h"

#include <utility>

#include "core/error.h"
#include "core/gpu.h"
#include "runtime/backend.h"

namespace cudafx::gst {
namespace {

// The answer to a context query arrives through set_context, on the thread that asked. Keeping the
// search in thread-local storage avoids a lock, which could deadlock against GStreamer's own.
struct Search {
  GstElement* element = nullptr;
  int device_id = -1;
  GstCudaContext* found = nullptr;
};
thread_local Search* current_search = nullptr;

}  // namespace

void offer_cuda_context(GstElement* element, GstContext* context) {
  if (current_search != nullptr && current_search->element == element) {
    gst_cuda_handle_set_context(element, context, current_search->device_id,
                                &current_search->found);
  }
}

ContextPtr find_context(GstElement* element, int device_id) {
  // This check comes first because its error names the cause, and because GStreamer 1.22 hangs
  // after a failed cuInit.
  require_gpu(max(device_id, 0));
  if (!gst_cuda_load_library())
    throw Error(Cause::Device, "GStreamer could not load the CUDA driver");
  gst_cuda_memory_init_once();

  Search search{element, device_id};
  Search* const outer = std::exchange(current_search, &search);
  if (const MiniObjectPtr<GstContext> given{
          gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE)}) {
    offer_cuda_context(element, given.get());
  }
  gst_cuda_ensure_element_context(element, device_id, &search.found);
  current_search = outer;

  if (search.found == nullptr) {
    throw Error(Cause::Device, "no CUDA context could be made on it; is its memory full?");
  }
  return ContextPtr(search.found);
}

const GstVideoInfo* cuda_memory_layout(GstMemory* memory) {
  return gst_is_cuda_memory(memory) ? &GST_CUDA_MEMORY_CAST(memory)->info : nullptr;
}

}  // namespace cudafx::gst
