#include "viewmux/shells.h"

#include "core/error.h"

struct GstCudaFxShellPool {
  GstBufferPool parent;
};

struct GstCudaFxShellPoolClass {
  GstBufferPoolClass parent;
};

G_DEFINE_TYPE(GstCudaFxShellPool, gst_cudafx_shell_pool, GST_TYPE_BUFFER_POOL)

static void gst_cudafx_shell_pool_class_init(GstCudaFxShellPoolClass* klass) {
  klass->parent.alloc_buffer = [](GstBufferPool*, GstBuffer** buffer, GstBufferPoolAcquireParams*) {
    *buffer = gst_buffer_new();
    return GST_FLOW_OK;
  };
  klass->parent.reset_buffer = [](GstBufferPool* pool, GstBuffer* buffer) {
    gst_buffer_remove_all_memory(buffer);
    GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_TAG_MEMORY);
    GST_BUFFER_POOL_CLASS(gst_cudafx_shell_pool_parent_class)->reset_buffer(pool, buffer);
  };
}

static void gst_cudafx_shell_pool_init(GstCudaFxShellPool* /*self*/) {}

namespace cudafx::gst {

Shells::Shells()
    : pool_(GST_BUFFER_POOL_CAST(
          gst_object_ref_sink(g_object_new(gst_cudafx_shell_pool_get_type(), nullptr)))) {
  gst_buffer_pool_set_config(pool_.get(), gst_buffer_pool_get_config(pool_.get()));
  gst_buffer_pool_set_active(pool_.get(), TRUE);
}

Shells::~Shells() {
  gst_buffer_pool_set_active(pool_.get(), FALSE);
}

BufferPtr Shells::wrap(GstBuffer* original) {
  GstBuffer* empty = nullptr;
  gst_buffer_pool_acquire_buffer(pool_.get(), &empty, nullptr);
  BufferPtr shell(empty);
  const GstBufferCopyFlags contents =
      combine(GST_BUFFER_COPY_FLAGS, GST_BUFFER_COPY_META, GST_BUFFER_COPY_MEMORY);
  if (!shell || !gst_buffer_copy_into(shell.get(), original, contents, 0, -1)) {
    throw Error(Cause::Device, "a view's memory could not be shared");
  }
  gst_buffer_add_parent_buffer_meta(shell.get(), original);
  return shell;
}

}  // namespace cudafx::gst
