#include "frame_times.h"

namespace cudafx::apply {
namespace {

GstBuffer* writable_buffer(GstPadProbeInfo* info) {
  info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  return GST_PAD_PROBE_INFO_BUFFER(info);
}

// A picture has none, jpegparse drops them, and where the rate varies h264parse makes every one a
// nanosecond.
GstClockTime duration_of(const GstBuffer* buffer, GstPad* pad) {
  if (GST_BUFFER_DURATION_IS_VALID(buffer) && buffer->duration >= GST_USECOND)
    return buffer->duration;
  const CapsPtr caps(gst_pad_get_current_caps(pad));
  int frames = 0;
  int seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(caps.get(), 0), "framerate", &frames, &seconds);
  return frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : GST_SECOND / 25;
}

GstPadProbeReturn fill_in_time(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  GstClockTime& next = *static_cast<GstClockTime*>(data);
  if (!GST_BUFFER_PTS_IS_VALID(info->data)) writable_buffer(info)->pts = next;
  next = GST_BUFFER_PTS(info->data) + duration_of(GST_PAD_PROBE_INFO_BUFFER(info), pad);
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn fill_in_duration(GstPad* pad, GstPadProbeInfo* info, gpointer /*unused*/) {
  GstBuffer* buffer = writable_buffer(info);
  buffer->duration = duration_of(buffer, pad);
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
  GstBuffer* buffer = writable_buffer(info);
  if (!GST_BUFFER_DTS_IS_VALID(buffer)) return GST_PAD_PROBE_OK;
  if (latest_end == 0) delay = GST_CLOCK_DIFF(buffer->dts, buffer->pts);
  latest_end = greater(latest_end, buffer->pts + buffer->duration);
  buffer->duration = greater(latest_end - delay, buffer->dts + buffer->duration) - buffer->dts;
  return GST_PAD_PROBE_OK;
}

void watch_video(GstElement* element, GstPadProbeCallback probe, gpointer state) {
  gst_pad_add_probe(first_pad(element->sinkpads), GST_PAD_PROBE_TYPE_BUFFER, probe, state, g_free);
}

}  // namespace

void time_every_frame(GstElement* element) {
  watch_video(element, fill_in_time, g_new0(GstClockTime, 1));
}

void keep_last_frames(GstElement* encodebin, const Encoding& encoding) {
  if (encoding.is_picture()) return;
  const ObjectPtr<GstElement> muxer(gst_bin_get_by_name(GST_BIN(encodebin), "muxer"));
  watch_video(muxer.get(), fill_in_duration, nullptr);
  if (encoding.is_mp4_or_mov())
    watch_video(muxer.get(), last_until_all_is_shown, g_new0(Reordering, 1));
}

}  // namespace cudafx::apply
