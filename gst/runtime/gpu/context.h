// GStreamer's CUDA context, which all CUDA elements in a pipeline share.
#pragma once

#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

#include "runtime/handles.h"

namespace cudafx::gst {

using ContextPtr = ObjectPtr<GstCudaContext>;

// The application's context or a neighbour's, or else a new one that the others may then take.
ContextPtr find_context(GstElement* element, int device_id);

// Makes a context current for a scope. Every CUDA call needs that, even one that frees.
class CurrentContext {
 public:
  explicit CurrentContext(GstCudaContext* context) : pushed_(gst_cuda_context_push(context)) {}
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (pushed_) gst_cuda_context_pop(nullptr);
  }

 private:
  bool pushed_;  // if not, the calls in the scope fail and say why
};

}  // namespace cudafx::gst
