#include "probes.h"

namespace cudafx::apply {
namespace {

GstBuffer* writable_buffer(GstPadProbeInfo* info) {
  info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  return GST_PAD_PROBE_INFO_BUFFER(info);
}

GstPadProbeReturn pin_caps(GstPad* pad, GstPadProbeInfo* info, gpointer pins_format) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps* first = nullptr;
  gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &first);
  const GstVideoInfo video = info_of(first);
  const CapsPtr held = caps_of_size({video.width, video.height}, {video.par_n, video.par_d});
  if (pins_format != nullptr) {
    gst_caps_set_features(held.get(), 0, gst_caps_features_copy(gst_caps_get_features(first, 0)));
    for (const char* key : {"format", "colorimetry", "chroma-site"}) {
      if (const GValue* value = gst_structure_get_value(gst_caps_get_structure(first, 0), key))
        gst_caps_set_value(held.get(), key, value);
    }
  }
  g_object_set(GST_PAD_PARENT(pad), "caps", held.get(), nullptr);
  return GST_PAD_PROBE_REMOVE;
}

GstPadProbeReturn fill_timestamp(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  GstClockTime& next = *static_cast<GstClockTime*>(data);
  if (!GST_BUFFER_PTS_IS_VALID(info->data)) writable_buffer(info)->pts = next;
  next = GST_BUFFER_PTS(info->data) + duration_of(GST_PAD_PROBE_INFO_BUFFER(info), info_at(pad));
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn remove_colorimetry(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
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

GstPadProbeReturn limit_segment(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  const GstClockTime end = *static_cast<GstClockTime*>(data);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  if (GST_IS_BUFFER(info->data)) {
    if (GST_BUFFER_PTS(info->data) < end) return GST_PAD_PROBE_OK;
    segment.start = segment.time = segment.base = end;
    gst_pad_send_event(GST_PAD_PEER(pad), gst_event_new_segment(&segment));
    return GST_PAD_PROBE_REMOVE;
  }
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) {
    const gst::EventPtr endless(GST_PAD_PROBE_INFO_EVENT(info));
    segment.stop = end;
    info->data = gst_event_new_segment(&segment);
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn push_and_isolate_eos(GstPad* pad, GstPadProbeInfo* info, gpointer /*unused*/) {
  const GstFlowReturn flow = gst_pad_chain(GST_PAD_PEER(pad), GST_PAD_PROBE_INFO_BUFFER(info));
  if (flow == GST_FLOW_EOS && !GST_PAD_IS_EOS(GST_PAD_PEER(pad)))
    gst_pad_send_event(GST_PAD_PEER(pad), gst_event_new_eos());
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
  return GST_PAD_PROBE_HANDLED;
}

// One component of an 8-bit frame, whether it is packed or planar.
struct Component {
  Component(const GstVideoFrame& frame, int index)
      : first(GST_VIDEO_FRAME_COMP_DATA(&frame, index)),
        step(GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, index)),
        stride(GST_VIDEO_FRAME_COMP_STRIDE(&frame, index)),
        size{GST_VIDEO_FRAME_COMP_WIDTH(&frame, index),
             GST_VIDEO_FRAME_COMP_HEIGHT(&frame, index)} {}

  uint8_t& at(int x, int y) const { return first[y * stride + x * step]; }

  uint8_t* first;
  ptrdiff_t step;
  ptrdiff_t stride;
  Size size;
};

bool is_opaque(const GstVideoFrame& frame) {
  const Component alpha(frame, GST_VIDEO_COMP_A);
  uint8_t common_bits = 255;
  for (int y = 0; y < alpha.size.height && common_bits == 255; ++y) {
    for (int x = 0; x < alpha.size.width; ++x) common_bits &= alpha.at(x, y);
  }
  return common_bits == 255;
}

// Composites over black in place. A subsampled chroma sample uses the mean alpha of its pixels.
void flatten(const GstVideoFrame& frame) {
  const Component alpha(frame, GST_VIDEO_COMP_A);
  const auto [right, bottom] = Size{alpha.size.width - 1, alpha.size.height - 1};
  const bool is_limited = frame.info.colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235;
  for (int index = 0; index < GST_VIDEO_COMP_A; ++index) {
    const Component colour(frame, index);
    const int black = index > 0 && GST_VIDEO_INFO_IS_YUV(&frame.info) ? 128 : is_limited ? 16 : 0;
    const int shift = static_cast<int>(frame.info.finfo->w_sub[index]);
    for (int y = 0; y < colour.size.height; ++y) {
      const int top = y << shift, below = min(top + shift, bottom);
      for (int x = 0; x < colour.size.width; ++x) {
        const int left = x << shift, beside = min(left + shift, right);
        const int weight = alpha.at(left, top) + alpha.at(beside, top) + alpha.at(left, below) +
                           alpha.at(beside, below);
        constexpr int kOpaque = 4 * 255;
        colour.at(x, y) =
            (colour.at(x, y) * weight + black * (kOpaque - weight) + kOpaque / 2) / kOpaque;
      }
    }
  }
  for (int y = 0; y <= bottom; ++y) {
    for (int x = 0; x <= right; ++x) alpha.at(x, y) = 255;
  }
}

GstPadProbeReturn flatten_unless_opaque(GstPad* pad, GstPadProbeInfo* info, gpointer /*unused*/) {
  const GstVideoInfo video = info_at(pad);
  if (!GST_VIDEO_INFO_HAS_ALPHA(&video) || GST_VIDEO_INFO_COMP_DEPTH(&video, GST_VIDEO_COMP_A) != 8)
    return GST_PAD_PROBE_OK;
  try {
    if (!is_opaque(MappedFrame(GST_PAD_PROBE_INFO_BUFFER(info), video, GST_MAP_READ)))
      flatten(MappedFrame(writable_buffer(info), video, GST_MAP_READWRITE));
    return GST_PAD_PROBE_OK;
  } catch (const Error& error) {
    GST_ELEMENT_ERROR(GST_PAD_PARENT(pad), STREAM, FAILED, ("%s", error.what()), (nullptr));
    return GST_PAD_PROBE_DROP;
  }
}

}  // namespace

void pin_first_caps(GstElement* capsfilter, bool pins_format) {
  gst_pad_add_probe(first_pad(capsfilter->srcpads), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, pin_caps,
                    GINT_TO_POINTER(pins_format), nullptr);
}

void fill_missing_timestamps(GstPad* pad) {
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, fill_timestamp, g_new0(GstClockTime, 1),
                    g_free);
}

void hide_downstream_colorimetry(GstPad* sink_pad) {
  gst_pad_add_probe(sink_pad,
                    gst::combine(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, GST_PAD_PROBE_TYPE_PULL),
                    remove_colorimetry, nullptr, nullptr);
}

void end_segment_at(GstPad* source_pad, GstClockTime end) {
  gst_pad_add_probe(source_pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, limit_segment,
                    g_memdup2(&end, sizeof end), g_free);
}

void isolate_early_eos(GstPad* source_pad) {
  gst_pad_add_probe(source_pad, GST_PAD_PROBE_TYPE_BUFFER, push_and_isolate_eos, nullptr, nullptr);
}

void composite_over_black(GstPad* pad) {
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, flatten_unless_opaque, nullptr, nullptr);
}

}  // namespace cudafx::apply
