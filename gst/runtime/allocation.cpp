#include "runtime/allocation.h"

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
bool configure(Backend& backend, GstBufferPool* pool, PoolRole role, const Video& video,
               PoolTerms& terms) {
  if (gst_buffer_pool_is_active(pool)) return false;
  StructurePtr config(gst_buffer_pool_get_config(pool));
  gst_buffer_pool_config_set_params(config.get(), terms.caps, terms.size, terms.least, terms.most);
  if (terms.video_meta)
    gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  backend.configure(config.get(), video, role);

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

PoolPtr own_pool(Backend& backend, PoolRole role, const Video& video, PoolTerms& terms) {
  terms.size = static_cast<guint>(video.info.size);
  terms.most = 0;
  PoolPtr pool = backend.new_pool(video);
  if (!configure(backend, pool.get(), role, video, terms)) {
    throw_no_memory(backend, video);
  }
  return pool;
}

guint own_buffers(const Backend& backend, const Plan& plan) {
  return plan.buffers_per_frame() * (1 + (plan.in.in_cuda_memory ? backend.buffers_held() : 0));
}

// Whatever the settings are now: a decoder can't grow its pool when they change.
bool may_pass_buffers_on(const Plan& plan) {
  return plan.in.format == plan.out.format && plan.in.size() == plan.out.size() &&
         plan.in.in_cuda_memory == plan.out.in_cuda_memory;
}

void add_offer(Backend& backend, PoolRole role, guint least, GstQuery* query) {
  PoolTerms terms;
  gboolean wants_pool = FALSE;
  gst_query_parse_allocation(query, &terms.caps, &wants_pool);
  if (terms.caps == nullptr) return;
  const Video video = Video::from(terms.caps);
  terms.size = static_cast<guint>(video.info.size);
  terms.least = least;
  terms.video_meta = true;

  const PoolPtr pool = wants_pool ? own_pool(backend, role, video, terms) : nullptr;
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

}  // namespace

void throw_no_memory(Backend& backend, const Video& video) {
  backend.drain();  // a pool fails too if the device has, and this then throws the real cause
  throw Error(Cause::Device, "there is not enough ", video.in_cuda_memory ? "GPU " : "",
              "memory for a frame of ", video.size(), ' ', video.format->name);
}

GstFlowReturn acquire(Backend& backend, const Video& video, GstBufferPool* pool,
                      BufferPtr& buffer) {
  if (pool == nullptr) return GST_FLOW_NOT_NEGOTIATED;
  GstBuffer* acquired = nullptr;
  const bool active = gst_buffer_pool_is_active(pool) || gst_buffer_pool_set_active(pool, TRUE);
  const GstFlowReturn flow =
      active ? gst_buffer_pool_acquire_buffer(pool, &acquired, nullptr) : GST_FLOW_ERROR;
  if (flow == GST_FLOW_ERROR) throw_no_memory(backend, video);
  buffer.reset(acquired);
  return flow;
}

PoolPtr new_endless_pool(Backend& backend, GstCaps* caps) {
  const Video video = Video::from(caps);
  PoolTerms terms{.caps = caps, .video_meta = video.in_cuda_memory};
  return own_pool(backend, PoolRole::Output, video, terms);
}

bool is_from_endless_pool(const GstBuffer* buffer) {
  if (buffer->pool == nullptr) return false;
  guint most = 0;
  const StructurePtr config(gst_buffer_pool_get_config(buffer->pool));
  gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
  return most == 0;
}

Demands Demands::in(GstQuery* answer) {
  Demands demands;
  if (gst_query_get_n_allocation_pools(answer) > 0)
    gst_query_parse_nth_allocation_pool(answer, 0, nullptr, nullptr, &demands.buffers, nullptr);
  demands.takes_video_meta =
      gst_query_find_allocation_meta(answer, GST_VIDEO_META_API_TYPE, nullptr);
  return demands;
}

void choose_pool(Backend& backend, const Plan& plan, GstQuery* query) {
  PoolTerms terms;
  gst_query_parse_allocation(query, &terms.caps, nullptr);
  const Video& video = plan.out;
  terms.video_meta = Demands::in(query).takes_video_meta;

  PoolPtr pool;
  const bool has_offer = gst_query_get_n_allocation_pools(query) > 0;
  if (has_offer) {
    GstBufferPool* offered = nullptr;
    gst_query_parse_nth_allocation_pool(query, 0, &offered, &terms.size, &terms.least, &terms.most);
    pool.reset(offered);
    terms.size = max(terms.size, static_cast<guint>(video.info.size));
  }
  backend.learn_from(pool.get());
  // Separated views take a buffer each, which a bounded pool has not reckoned with.
  const bool is_too_small = terms.most > 0 && plan.pictures_per_output() > 1;
  if (!pool || is_too_small || !backend.can_use(pool.get(), video) ||
      !configure(backend, pool.get(), PoolRole::Offered, video, terms)) {
    pool = own_pool(backend, PoolRole::Output, video, terms);
  }
  if (has_offer) {
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), terms.size, terms.least, terms.most);
  } else {
    gst_query_add_allocation_pool(query, pool.get(), terms.size, terms.least, terms.most);
  }
}

void add_own_buffers(const Backend& backend, const Plan& plan, GstQuery* answer) {
  const guint own = own_buffers(backend, plan) - 1;  // the frame at hand is upstream's own
  if (gst_query_get_n_allocation_pools(answer) == 0)
    gst_query_add_allocation_pool(answer, nullptr, plan.in.info.size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools(answer); ++i) {
    GstBufferPool* offered = nullptr;
    PoolTerms terms;
    gst_query_parse_nth_allocation_pool(answer, i, &offered, &terms.size, &terms.least,
                                        &terms.most);
    const PoolPtr pool(offered);
    const guint least = terms.most > 0 ? min(terms.least + own, terms.most) : terms.least + own;
    gst_query_set_nth_allocation_pool(answer, i, pool.get(), terms.size, least, terms.most);
  }
}

void offer_pool(Backend& backend, const Plan& plan, const Demands& downstream, GstQuery* query) {
  const bool passes_on = may_pass_buffers_on(plan);
  add_offer(backend, passes_on ? PoolRole::Output : PoolRole::Input,
            own_buffers(backend, plan) + (passes_on ? downstream.buffers : 0), query);
}

void offer_pool(Backend& backend, guint kept, GstQuery* query) {
  add_offer(backend, PoolRole::Input, kept + backend.buffers_held(), query);
}

}  // namespace cudafx::gst
