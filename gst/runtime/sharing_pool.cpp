#include "runtime/sharing_pool.h"

#include "core/error.h"

using GstCudaFxSharingPool = GstBufferPool;
using GstCudaFxSharingPoolClass = GstBufferPoolClass;

G_DEFINE_TYPE(GstCudaFxSharingPool, gst_cudafx_sharing_pool, GST_TYPE_BUFFER_POOL)

static void gst_cudafx_sharing_pool_class_init(GstCudaFxSharingPoolClass* klass) {
  klass->alloc_buffer = [](GstBufferPool*, GstBuffer** buffer, GstBufferPoolAcquireParams*) {
    *buffer = gst_buffer_new();
    return GST_FLOW_OK;
  };
  klass->reset_buffer = [](GstBufferPool* pool, GstBuffer* buffer) {
    gst_buffer_remove_all_memory(buffer);
    GST_BUFFER_FLAG_UNSET(buffer, GST_BUFFER_FLAG_TAG_MEMORY);
    GST_BUFFER_POOL_CLASS(gst_cudafx_sharing_pool_parent_class)->reset_buffer(pool, buffer);
  };
}

static void gst_cudafx_sharing_pool_init(GstCudaFxSharingPool* /*self*/) {}

namespace cudafx::gst {

SharingPool::SharingPool()
    : pool_(GST_BUFFER_POOL_CAST(
          gst_object_ref_sink(g_object_new(gst_cudafx_sharing_pool_get_type(), nullptr)))) {
  gst_buffer_pool_set_config(pool_.get(), gst_buffer_pool_get_config(pool_.get()));
  gst_buffer_pool_set_active(pool_.get(), TRUE);
}

SharingPool::~SharingPool() {
  gst_buffer_pool_set_active(pool_.get(), FALSE);
}

BufferPtr SharingPool::empty_buffer() {
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK)
    throw Error(Cause::Device, "no buffer could be made for a view");
  return BufferPtr(buffer);
}

void SharingPool::append(GstBuffer* buffer, GstBuffer* original, GstBufferCopyFlags also) {
  if (!gst_buffer_copy_into(buffer, original, combine(also, GST_BUFFER_COPY_MEMORY), 0, -1))
    throw Error(Cause::Device, "a view's memory could not be shared");
  gst_buffer_add_parent_buffer_meta(buffer, original);
}

}  // namespace cudafx::gst
