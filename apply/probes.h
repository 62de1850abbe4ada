// Pad probes, for what no element does.
#pragma once

#include <atomic>

#include "handles.h"

namespace cudafx::apply {

inline GstPadProbeReturn note_frame(GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer has_come) {
  *static_cast<std::atomic<bool>*>(has_come) = true;
  return GST_PAD_PROBE_REMOVE;
}

inline GstPadProbeReturn pass_one_frame(GstPad* /*pad*/, GstPadProbeInfo* /*info*/,
                                        gpointer has_come) {
  return static_cast<std::atomic<bool>*>(has_come)->exchange(true) ? GST_PAD_PROBE_DROP
                                                                   : GST_PAD_PROBE_OK;
}

// This ends the stream for every output.
inline GstPadProbeReturn end_after_one_frame(GstPad* pad, GstPadProbeInfo* info,
                                             gpointer has_come) {
  if (pass_one_frame(pad, info, has_come) == GST_PAD_PROBE_OK) return GST_PAD_PROBE_OK;
  gst_buffer_unref(GST_PAD_PROBE_INFO_BUFFER(info));
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
  return GST_PAD_PROBE_HANDLED;
}

// Asked for a colour, videoconvert would recode untagged video rather than pass it on, and
// videotestsrc would call its limited range full.
inline GstPadProbeReturn wish_for_no_colour(GstPad* /*pad*/, GstPadProbeInfo* info,
                                            gpointer /*unused*/) {
  GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
  GstCaps* answer = nullptr;
  if (query->type == GST_QUERY_CAPS) gst_query_parse_caps_result(query, &answer);
  if (answer == nullptr) return GST_PAD_PROBE_OK;
  const CapsPtr plain(gst_caps_copy(answer));
  for (guint i = 0; i < gst_caps_get_size(answer); ++i)
    gst_structure_remove_fields(gst_caps_get_structure(plain.get(), i), "colorimetry",
                                "chroma-site", nullptr);
  gst_query_set_caps_result(query, plain.get());
  return GST_PAD_PROBE_OK;
}

}  // namespace cudafx::apply
