#include "base/allocation.h"

#include "core/error.h"

namespace cudafx::gst {
namespace {

struct PoolTerms {
  GstCaps* caps = nullptr;
  guint size = 0;
  guint least = 0;
  guint most = 0;
  bool video_meta = false;
};

// Returns whether the pool agreed, and updates the size to the one that it chose.
bool configure(Backend& backend, GstBufferPool* pool, bool is_downstreams, const Video& video,
               PoolTerms& terms) {
  if (gst_buffer_pool_is_active(pool)) return false;
  StructurePtr config(gst_buffer_pool_get_config(pool));
  gst_buffer_pool_config_set_params(config.get(), terms.caps, terms.size, terms.least, terms.most);
  if (terms.video_meta)
    gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  backend.configure(config.get(), video, is_downstreams ? pool : nullptr);

  if (!gst_buffer_pool_set_config(pool, config.release())) {
    // A pool may answer with terms of its own.
    config.reset(gst_buffer_pool_get_config(pool));
    if (!gst_buffer_pool_config_validate_params(config.get(), terms.caps, terms.size, terms.least,
                                                terms.most) ||
        !gst_buffer_pool_set_config(pool, config.release())) {
      return false;
    }
  }
  config.reset(gst_buffer_pool_get_config(pool));
  gst_buffer_pool_config_get_params(config.get(), nullptr, &terms.size, nullptr, nullptr);
  return true;
}

PoolPtr own_pool(Backend& backend, const Video& video, PoolTerms& terms) {
  terms.size = static_cast<guint>(video.info.size);
  terms.most = 0;
  PoolPtr pool = backend.new_pool(video);
  if (!configure(backend, pool.get(), false, video, terms)) {
    throw_no_memory(backend, video);
  }
  return pool;
}

}  // namespace

void throw_no_memory(Backend& backend, const Video& video) {
  backend.drain();  // a pool fails too if the device has, and this then throws the real cause
  throw Error(Cause::Device, "there is not enough ", video.in_cuda_memory ? "GPU " : "",
              "memory for a frame of ", video.size(), ' ', video.format->name);
}

bool takes_video_meta(GstQuery* query) {
  return gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
}

void choose_pool(Backend& backend, GstQuery* query) {
  PoolTerms terms;
  gst_query_parse_allocation(query, &terms.caps, nullptr);
  const Video video = Video::from(terms.caps);
  terms.video_meta = takes_video_meta(query);

  PoolPtr pool;
  const bool has_offer = gst_query_get_n_allocation_pools(query) > 0;
  if (has_offer) {
    GstBufferPool* offered = nullptr;
    gst_query_parse_nth_allocation_pool(query, 0, &offered, &terms.size, &terms.least, &terms.most);
    pool.reset(offered);
    terms.size = greater(terms.size, static_cast<guint>(video.info.size));
  }
  if (!pool || !backend.can_use(pool.get(), video) ||
      !configure(backend, pool.get(), true, video, terms)) {
    pool = own_pool(backend, video, terms);
  }
  if (has_offer) {
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), terms.size, terms.least, terms.most);
  } else {
    gst_query_add_allocation_pool(query, pool.get(), terms.size, terms.least, terms.most);
  }
}

void offer_pool(Backend& backend, GstQuery* query, guint buffers_per_frame) {
  PoolTerms terms;
  gboolean wants_pool = FALSE;
  gst_query_parse_allocation(query, &terms.caps, &wants_pool);
  if (terms.caps == nullptr) return;
  const Video video = Video::from(terms.caps);
  terms.size = static_cast<guint>(video.info.size);
  terms.least = buffers_per_frame * (1 + (video.in_cuda_memory ? backend.buffers_held() : 0));
  terms.video_meta = true;

  const PoolPtr pool = wants_pool ? own_pool(backend, video, terms) : nullptr;
  gst_query_add_allocation_pool(query, pool.get(), terms.size, terms.least, 0);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);

  // Some producers make a pool of their own, around the allocator that the query names.
  if (!pool) return;
  const StructurePtr config(gst_buffer_pool_get_config(pool.get()));
  GstAllocator* allocator = nullptr;
  GstAllocationParams params;
  if (gst_buffer_pool_config_get_allocator(config.get(), &allocator, &params) &&
      allocator != nullptr) {
    gst_query_add_allocation_param(query, allocator, &params);
  }
}

}  // namespace cudafx::gst
