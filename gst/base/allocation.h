// The allocation query, in both directions.
#pragma once

#include "base/backend.h"

namespace cudafx::gst {

// Leaves a configured pool for the output first in the query: downstream's if it suits.
void choose_pool(Backend& backend, GstQuery* query);

// Offers upstream a pool. `frames_kept` counts the buffers that the element itself keeps back.
void offer_pool(Backend& backend, GstQuery* query, guint frames_kept);

bool takes_video_meta(GstQuery* query);

}  // namespace cudafx::gst
