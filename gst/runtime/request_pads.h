// Helpers for the request pads of cudavideomixer and cudaviewmux.
#pragma once

#include <gst/base/gstaggregator.h>

#include <algorithm>
#include <cstring>

#include "runtime/events.h"
#include "runtime/memory_caps.h"

namespace cudafx::gst {

inline void add_aggregator_pads(GstElementClass* element_class, GType sink_type) {
  const CapsPtr caps = template_caps(kAllFormats, false);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new_with_gtype("sink_%u", GST_PAD_SINK, GST_PAD_REQUEST,
                                                     caps.get(), sink_type));
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new_with_gtype("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps.get(),
                                                     GST_TYPE_AGGREGATOR_PAD));
}

// Returns N for a pad named sink_N.
inline uint64_t number_of(GstPad* pad) {
  return g_ascii_strtoull(GST_OBJECT_NAME(pad) + std::strlen("sink_"), nullptr, 10);
}

// Returns the sink pads in the order of their numbers.
inline std::vector<ObjectPtr<GstPad>> sink_pads_of(GstAggregator* self) {
  std::vector<ObjectPtr<GstPad>> pads;
  const ObjectLock lock(self);
  for (const GList* item = GST_ELEMENT_CAST(self)->sinkpads; item != nullptr; item = item->next)
    pads.push_back(share_object(GST_PAD_CAST(item->data)));
  std::ranges::sort(pads, {}, [](const ObjectPtr<GstPad>& pad) { return number_of(pad.get()); });
  return pads;
}

// GstAggregator turns gap events into empty buffers.
inline bool is_gap(GstBuffer* buffer) {
  return GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer) == 0;
}

}  // namespace cudafx::gst
