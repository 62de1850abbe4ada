// The allocation query, in both directions.
#pragma once

#include "runtime/backend.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// What downstream says of the buffers that it is sent.
struct Demands {
  guint buffers = 0;  // that it may keep
  bool takes_video_meta = false;

  static Demands in(GstQuery* answer);
};

// Leaves a configured pool for the output first in the query: downstream's if it suits.
void choose_pool(Backend& backend, const Plan& plan, GstQuery* query);

// Offers upstream a pool with buffers to spare for the frame being gathered, for those that the
// back end holds, and for downstream if they may be passed on to it.
void offer_pool(Backend& backend, const Plan& plan, const Demands& downstream, GstQuery* query);

// The same for an element that passes no buffer on, and keeps this many.
void offer_pool(Backend& backend, guint kept, GstQuery* query);

// For a passthrough, which may start to work at any frame: adds its needs to downstream's answer.
void add_own_buffers(const Backend& backend, const Plan& plan, GstQuery* answer);

// A pool that never runs out, for buffers that any element can take.
PoolPtr new_endless_pool(Backend& backend, GstCaps* caps);
// A buffer of no pool at all may still be one of a decoder's few surfaces.
bool is_from_endless_pool(const GstBuffer* buffer);

// An output buffer for `video`, from a pool that may be null.
GstFlowReturn acquire(Backend& backend, const Video& video, GstBufferPool* pool, BufferPtr& buffer);

// For when a pool has failed.
[[noreturn]] void throw_no_memory(Backend& backend, const Video& video);

}  // namespace cudafx::gst
