#include "support/guarded.h"

#include <algorithm>

#include "support/check.h"

namespace cudafx::test {
namespace {

constexpr uint8_t kGuardByte = 0xA5;

struct PoolTerms {
  Padding padding;
  GstContext* context;
  bool pinned;
};

GQuark guarded_quark() {
  return g_quark_from_static_string("guarded");
}

GstFlowReturn allocate_guarded(GstBufferPool* pool, GstBuffer** buffer,
                               GstBufferPoolAcquireParams* /*params*/) {
  const gst::StructurePtr config(gst_buffer_pool_get_config(pool));
  GstCaps* caps = nullptr;
  gst_buffer_pool_config_get_params(config.get(), &caps, nullptr, nullptr, nullptr);
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps)) return GST_FLOW_ERROR;
  const auto* terms =
      static_cast<const PoolTerms*>(g_object_get_qdata(G_OBJECT(pool), guarded_quark()));
  *buffer = new_guarded_buffer(Picture(info.finfo->name, {info.width, info.height}), terms->padding,
                               terms->context, terms->pinned)
                .release();
  return GST_FLOW_OK;
}

GType guarded_pool_type(GType parent, const char* name) {
  if (const GType known = g_type_from_name(name)) return known;
  GTypeQuery query;
  g_type_query(parent, &query);
  const GClassInitFunc init = [](gpointer klass, gpointer) {
    GST_BUFFER_POOL_CLASS(klass)->alloc_buffer = allocate_guarded;
    // Marked as spoilt, so that no frame finds the last one's pixels waiting.
    GST_BUFFER_POOL_CLASS(klass)->reset_buffer = [](GstBufferPool*, GstBuffer* buffer) {
      GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_TAG_MEMORY);
    };
  };
  return g_type_register_static_simple(parent, name, query.class_size, init, query.instance_size,
                                       nullptr, GTypeFlags{});
}

}  // namespace

BufferPtr new_guarded_buffer(const Picture& shape, Padding padding, GstContext* context,
                             bool pinned) {
  const GstVideoInfo& info = shape.info();
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{};
  gsize size = 0;
  for (int p = 0; std::cmp_less(p, info.finfo->n_planes); ++p) {
    const Size extent = shape.plane_extent(p);
    const int stride =
        padding == Padding::Awkward ? (extent.width + 6) | 1 : round_up(extent.width + 16, 32);
    const int first_row = padding == Padding::BottomUp ? extent.height + 1 : 2;
    offsets[p] =
        size + static_cast<gsize>(first_row) * stride + (padding == Padding::Awkward ? 3 : 0);
    strides[p] = padding == Padding::BottomUp ? -stride : stride;
    size += static_cast<gsize>(extent.height + 4) * stride;
  }
  size = max(size, info.size);

  BufferPtr buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), context != nullptr ? allocate_cuda_memory(context, size)
                                         : pinned           ? allocate_pinned_memory(size)
                                                  : gst_allocator_alloc(nullptr, size, nullptr));
  gst_buffer_memset(buffer.get(), 0, kGuardByte, gst_buffer_get_size(buffer.get()));
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format,
                                 info.width, info.height, info.finfo->n_planes, offsets.data(),
                                 strides.data());
  gst_mini_object_set_qdata(GST_MINI_OBJECT_CAST(buffer.get()), guarded_quark(), buffer.get(),
                            nullptr);
  return buffer;
}

PoolPtr new_guarded_pool(Padding padding, GstContext* context, bool pinned) {
  PoolPtr pool =
      context != nullptr
          ? new_cuda_pool(context, guarded_pool_type(cuda_pool_type(), "GuardedCudaPool"))
          : PoolPtr(GST_BUFFER_POOL_CAST(gst_object_ref_sink(
                g_object_new(guarded_pool_type(GST_TYPE_BUFFER_POOL, "GuardedPool"), nullptr))));
  g_object_set_qdata_full(G_OBJECT(pool.get()), guarded_quark(),
                          new PoolTerms{padding, context, pinned},
                          [](gpointer terms) { delete static_cast<PoolTerms*>(terms); });
  return pool;
}

void check_guards(GstBuffer* buffer, const Picture& shape) {
  if (gst_mini_object_get_qdata(GST_MINI_OBJECT_CAST(buffer), guarded_quark()) == nullptr) return;
  std::vector<uint8_t> bytes(gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  for (int p = 0; std::cmp_less(p, meta->n_planes); ++p) {
    const Size extent = shape.plane_extent(p);
    for (ptrdiff_t y = 0; y < extent.height; ++y) {
      std::fill_n(&bytes[meta->offset[p]] + y * meta->stride[p], extent.width, kGuardByte);
    }
  }
  const auto stray = std::ranges::find_if(bytes, [](uint8_t byte) { return byte != kGuardByte; });
  check(stray == bytes.end(), "byte ", stray - bytes.begin(), " was written, outside ",
        shape.caps());
}

}  // namespace cudafx::test
