// The allocation query, in both directions.
#pragma once

#include "base/backend.h"

namespace cudafx::gst {

// Leaves a configured pool for the output first in the query: downstream's if it suits.
void choose_pool(Backend& backend, GstQuery* query);

// Offers upstream a pool, large enough for the frame being gathered and those the back end holds.
void offer_pool(Backend& backend, GstQuery* query, guint buffers_per_frame);

// For when a pool has failed.
[[noreturn]] void throw_no_memory(Backend& backend, const Video& video);

bool takes_video_meta(GstQuery* query);

}  // namespace cudafx::gst
