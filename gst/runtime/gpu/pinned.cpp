#include "runtime/gpu/pinned.h"

#include "core/gpu.h"
#include "runtime/report.h"

struct GstCudaFxPinnedAllocator {
  GstAllocator parent;
  GstCudaContext* context;
};

using GstCudaFxPinnedAllocatorClass = GstAllocatorClass;

G_DEFINE_TYPE(GstCudaFxPinnedAllocator, gst_cudafx_pinned_allocator, GST_TYPE_ALLOCATOR)

namespace cudafx::gst {
namespace {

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
    auto* block =
        new PinnedBlock(reinterpret_cast<GstCudaFxPinnedAllocator*>(allocator)->context, total);
    return gst_memory_new_wrapped(params->flags, block->data(), total, params->prefix, size, block,
                                  [](gpointer data) { delete static_cast<PinnedBlock*>(data); });
  } catch (const std::exception& failure) {
    GST_WARNING_OBJECT(allocator, "%s; using pageable memory", failure.what());
    return gst_allocator_alloc(nullptr, size, params);
  }
}

}  // namespace

ObjectPtr<GstAllocator> new_pinned_allocator(GstCudaContext* context) {
  auto* allocator = static_cast<GstCudaFxPinnedAllocator*>(
      gst_object_ref_sink(g_object_new(gst_cudafx_pinned_allocator_get_type(), nullptr)));
  allocator->context = share_object(context).release();
  return ObjectPtr<GstAllocator>(&allocator->parent);
}

}  // namespace cudafx::gst

static void gst_cudafx_pinned_allocator_class_init(GstCudaFxPinnedAllocatorClass* klass) {
  klass->alloc = cudafx::gst::allocate;
  G_OBJECT_CLASS(klass)->finalize = [](GObject* object) {
    gst_object_unref(reinterpret_cast<GstCudaFxPinnedAllocator*>(object)->context);
    G_OBJECT_CLASS(gst_cudafx_pinned_allocator_parent_class)->finalize(object);
  };
}

static void gst_cudafx_pinned_allocator_init(GstCudaFxPinnedAllocator* self) {
  self->parent.mem_type = GST_ALLOCATOR_SYSMEM;
}
