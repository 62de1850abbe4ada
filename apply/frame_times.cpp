#include "frame_times.h"

namespace cudafx::apply {
namespace {

// Pictures and bare Motion JPEG come without times, and where the rate varies h264parse makes every
// frame last a nanosecond.
GstPadProbeReturn fill_in_times(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer last_end) {
  GstClockTime& end = *static_cast<GstClockTime*>(last_end);
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  info->data = buffer;
  if (!GST_BUFFER_PTS_IS_VALID(buffer)) buffer->pts = end;
  if (!GST_BUFFER_DURATION_IS_VALID(buffer) || buffer->duration < GST_USECOND)
    buffer->duration = GST_SECOND / 25;
  end = buffer->pts + buffer->duration;
  return GST_PAD_PROBE_OK;
}

struct Reordering {
  GstClockTimeDiff delay;  // of the first frame, from decoding to showing
  GstClockTime latest_end;
};

// An MP4 is cut where the frame that is decoded last ends. At a varying rate, B-frames put that
// before the last ones show. Its muxer reads the duration of no other frame.
GstPadProbeReturn last_until_all_is_shown(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
  auto& [delay, latest_end] = *static_cast<Reordering*>(data);
  GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  if (!GST_BUFFER_DTS_IS_VALID(buffer)) return GST_PAD_PROBE_OK;
  if (latest_end == 0) delay = GST_CLOCK_DIFF(buffer->dts, buffer->pts);
  latest_end = greater(latest_end, buffer->pts + buffer->duration);
  buffer->duration = greater(latest_end - delay, buffer->dts + buffer->duration) - buffer->dts;
  return GST_PAD_PROBE_OK;
}

template <class State>
void watch_video(GstElement* element, GstPadProbeCallback probe) {
  gst_pad_add_probe(GST_PAD(element->sinkpads->data), GST_PAD_PROBE_TYPE_BUFFER, probe,
                    g_new0(State, 1), g_free);
}

}  // namespace

void keep_every_frame(GstElement* encodebin, const Encoding& encoding) {
  if (encoding.is_picture()) return;
  const ObjectPtr<GstElement> muxer(gst_bin_get_by_name(GST_BIN(encodebin), "muxer"));
  watch_video<GstClockTime>(encodebin, fill_in_times);
  watch_video<GstClockTime>(muxer.get(), fill_in_times);
  if (encoding.is_mp4_or_mov()) watch_video<Reordering>(muxer.get(), last_until_all_is_shown);
}

}  // namespace cudafx::apply
