// CUDA contexts and memory, as an application would make them. In a build without CUDA, there is
// never a context, and nothing else here is called.
#pragma once

#include <atomic>

#include "runtime/handles.h"

namespace cudafx::test {

using gst::BufferPtr;
using gst::CapsPtr;
using gst::MiniObjectPtr;
using gst::ObjectPtr;
using gst::PoolPtr;
using ContextPtr = MiniObjectPtr<GstContext>;

// Null if there is no GPU.
ContextPtr new_gpu_context();
// One for the whole process, since each takes a good part of a second to make.
GstContext* shared_gpu_context();

// Where GStreamer has streams, on one that no element would choose.
GstMemory* allocate_cuda_memory(GstContext* context, size_t bytes);
GstMemory* allocate_pinned_memory(size_t bytes);
PoolPtr new_cuda_pool(GstContext* context, GType type = G_TYPE_NONE);
GType cuda_pool_type();
void give_own_stream(GstContext* context, GstStructure* pool_config);
void ask_for_mmap(GstStructure* pool_config);

bool is_in_cuda_memory(GstBuffer* buffer);
bool is_in_context(GstBuffer* buffer, GstContext* context);
// Sends what the host wrote to the GPU now, rather than when it is first needed.
void upload_now(GstBuffer* buffer);

void wait_for_gpu(GstContext* context);
size_t free_gpu_bytes(GstContext* context);
std::string gpu_name();

// Takes all the GPU memory that is free, until the result is dropped.
std::shared_ptr<void> exhaust_gpu_memory(GstContext* context);
// Runs a kernel that traps, after which CUDA fails every call in this process.
void break_context(GstContext* context);

// Somebody else's stream, which is busy until it is released, or else for ten seconds.
class BlockedStream {
 public:
  explicit BlockedStream(GstContext* context);

  // Returns whether it was still busy.
  bool release() { return !is_over_->exchange(true); }

 private:
  std::shared_ptr<std::atomic<bool>> is_over_;
};

// Makes the context current until the result is dropped.
std::shared_ptr<void> make_current(GstContext* context);

}  // namespace cudafx::test
