#include "support/gpu.h"

namespace cudafx::test {

ContextPtr new_gpu_context() {
  return nullptr;
}
GstContext* shared_gpu_context() {
  return nullptr;
}
GstMemory* allocate_cuda_memory(GstContext* /*context*/, size_t /*bytes*/) {
  return nullptr;
}
PoolPtr new_cuda_pool(GstContext* /*context*/, GType /*type*/) {
  return nullptr;
}
GstMemory* allocate_pinned_memory(size_t /*bytes*/) {
  return nullptr;
}
std::shared_ptr<void> exhaust_gpu_memory(GstContext* /*context*/) {
  return nullptr;
}
void break_context(GstContext* /*context*/) {}
GType cuda_pool_type() {
  return G_TYPE_INVALID;
}
void give_own_stream(GstContext* /*context*/, GstStructure* /*pool_config*/) {}
void ask_for_mmap(GstStructure* /*pool_config*/) {}
BlockedStream::BlockedStream(GstContext* /*context*/) {}
bool is_in_cuda_memory(GstBuffer* /*buffer*/) {
  return false;
}
bool is_in_context(GstBuffer* /*buffer*/, GstContext* /*context*/) {
  return false;
}
void upload_now(GstBuffer* /*buffer*/) {}
void wait_for_gpu(GstContext* /*context*/) {}
size_t free_gpu_bytes(GstContext* /*context*/) {
  return 0;
}
std::string gpu_name() {
  return "no GPU";
}
std::shared_ptr<void> make_current(GstContext* /*context*/) {
  return nullptr;
}

}  // namespace cudafx::test
