#include "runtime/gpu/pinned.h"

#include "core/gpu.h"
#include "runtime/subclass.h"

namespace cudafx::gst {
namespace {

struct PinnedAllocator {
  explicit PinnedAllocator(GstAllocator* self) { self->mem_type = GST_ALLOCATOR_SYSMEM; }

  ContextPtr context;
};
using AllocatorType = Subclass<PinnedAllocator, GstAllocator, GstAllocatorClass>;

// A block outlives its element if downstream keeps the buffer, so it holds its own reference to the
// context.
class PinnedBlock {
 public:
  PinnedBlock(GstCudaContext* context, size_t bytes) : context_(share_object(context)) {
    const CurrentContext current(context);
    memory_ = Gpu::allocate_pinned(bytes);
  }
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  ~PinnedBlock() {
    const CurrentContext current(context_.get());
    memory_.reset();
  }

  uint8_t* data() const { return memory_.get(); }

 private:
  ContextPtr context_;
  Memory memory_;
};

// The result is wrapped system memory, so mapping, sharing and copying are GStreamer's own.
GstMemory* allocate(GstAllocator* allocator, gsize size, GstAllocationParams* params) {
  constexpr gsize kPinnedAlignment = 256;
  if (params->align >= kPinnedAlignment || params->flags != 0)
    return gst_allocator_alloc(nullptr, size, params);
  try {
    const gsize total = params->prefix + size + params->padding;
    auto* block = new PinnedBlock(AllocatorType::of(allocator).context.get(), total);
    return gst_memory_new_wrapped(params->flags, block->data(), total, params->prefix, size, block,
                                  [](gpointer data) { delete static_cast<PinnedBlock*>(data); });
  } catch (const std::exception& failure) {
    GST_WARNING_OBJECT(allocator, "%s; using pageable memory", failure.what());
    return gst_allocator_alloc(nullptr, size, params);
  }
}

void init_class(GstAllocatorClass* klass) {
  klass->alloc = allocate;
}

}  // namespace

ObjectPtr<GstAllocator> new_pinned_allocator(GstCudaContext* context) {
  const GType type =
      AllocatorType::define<init_class>(GST_TYPE_ALLOCATOR, "GstCudaFxPinnedAllocator");
  ObjectPtr<GstAllocator> allocator(
      GST_ALLOCATOR_CAST(gst_object_ref_sink(g_object_new(type, nullptr))));
  AllocatorType::of(allocator.get()).context = share_object(context);
  return allocator;
}

}  // namespace cudafx::gst
