#include "decoding.h"

#include <mutex>

namespace cudafx::apply {
namespace {

struct Waiting {
  std::mutex mutex;
  std::map<std::string, ObjectPtr<GstPad>> pads;
};

// Others would have players turn the picture again, or tell where a redacted clip was filmed.
GstPadProbeReturn keep_only_language(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_TAG) return GST_PAD_PROBE_OK;
  const gst::EventPtr event(GST_PAD_PROBE_INFO_EVENT(info));
  GstTagList* kept = gst_tag_list_new_empty();
  gst_tag_list_set_scope(kept, gst_tag_list_get_scope(gst::tags_of(event.get())));
  if (const GValue* language =
          gst_tag_list_get_value_index(gst::tags_of(event.get()), GST_TAG_LANGUAGE_CODE, 0))
    gst_tag_list_add_value(kept, GST_TAG_MERGE_REPLACE, GST_TAG_LANGUAGE_CODE, language);
  info->data = gst_event_new_tag(kept);
  return GST_PAD_PROBE_OK;
}

// qtdemux 1.22 reads every range as limited, and a decoder believes that before its own stream.
GstPadProbeReturn doubt_limited_range(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps* given = nullptr;
  gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &given);
  const char* text = gst_structure_get_string(gst_caps_get_structure(given, 0), "colorimetry");
  GstVideoColorimetry colour{};
  if (text == nullptr || !gst_video_colorimetry_from_string(&colour, text) ||
      colour.range != GST_VIDEO_COLOR_RANGE_16_235)
    return GST_PAD_PROBE_OK;
  const gst::EventPtr event(GST_PAD_PROBE_INFO_EVENT(info));
  const CapsPtr caps(gst_caps_copy(given));
  const std::string doubted =
      concat("0:", colour.matrix, ':', colour.transfer, ':', colour.primaries);
  gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, doubted.c_str(), nullptr);
  info->data = gst_event_new_caps(caps.get());
  return GST_PAD_PROBE_OK;
}

void watch_decoder(GstBin* /*top*/, GstBin* /*parent*/, GstElement* element, gpointer /*unused*/) {
  if (GST_IS_VIDEO_DECODER(element)) {
    gst_pad_add_probe(GST_VIDEO_DECODER_SINK_PAD(element), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      doubt_limited_range, nullptr, nullptr);
  }
}

void link_stream(GstElement* /*decoder*/, GstPad* pad, Waiting* waiting) {
  const std::scoped_lock lock(waiting->mutex);
  const auto wanted = waiting->pads.find(gst::take_string(gst_pad_get_stream_id(pad)));
  if (wanted != waiting->pads.end() && gst_pad_link(pad, wanted->second.get()) == GST_PAD_LINK_OK)
    waiting->pads.erase(wanted);
}

// A muxer would wait for it for ever.
void report_missing_stream(GstElement* decoder, Waiting* waiting) {
  const std::scoped_lock lock(waiting->mutex);
  if (!waiting->pads.empty())
    GST_ELEMENT_ERROR(decoder, STREAM, DECODE, ("one of the file's streams can't be decoded"),
                      (nullptr));
}

}  // namespace

void add_decoder(GstElement* pipeline, const Media& media, const std::string& types,
                 std::map<std::string, ObjectPtr<GstPad>> pads) {
  GstElement* decoder = gst_element_factory_make("uridecodebin", nullptr);
  g_object_set(decoder, "uri", media.uri.c_str(), "caps", caps_of(types).get(),
               "expose-all-streams", FALSE, nullptr);
  for (const auto& [id, pad] : pads)
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, keep_only_language, nullptr,
                      nullptr);
  auto* waiting = new Waiting{{}, std::move(pads)};
  g_object_set_data_full(G_OBJECT(decoder), "waiting", waiting,
                         [](gpointer data) { delete static_cast<Waiting*>(data); });
  g_signal_connect(decoder, "deep-element-added", G_CALLBACK(watch_decoder), nullptr);
  g_signal_connect(decoder, "pad-added", G_CALLBACK(link_stream), waiting);
  g_signal_connect(decoder, "no-more-pads", G_CALLBACK(report_missing_stream), waiting);
  gst_bin_add(GST_BIN(pipeline), decoder);
}

}  // namespace cudafx::apply
