// GStreamer's CUDA context, which all CUDA elements in a pipeline share.
#pragma once

#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

#include "runtime/handles.h"

namespace cudafx::gst {

using ContextPtr = ObjectPtr<GstCudaContext>;

// Returns the application's context or that of a neighbouring element. If there is none, this
// creates one that the other elements can then share.
ContextPtr find_context(GstElement* element, int device_id);

// Pushes a context for the duration of a scope. Every CUDA call needs that, even one that frees.
class CurrentContext {
 public:
  explicit CurrentContext(GstCudaContext* context) : pushed_(gst_cuda_context_push(context)) {}
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (pushed_) gst_cuda_context_pop(nullptr);
  }

 private:
  bool pushed_;  // If the push failed, the CUDA calls in the scope report the cause.
};

}  // namespace cudafx::gst
