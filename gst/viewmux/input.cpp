#include "viewmux/input.h"

#include "base/fields.h"
#include "base/mapping.h"
#include "core/error.h"

namespace cudafx::gst {

void Input::set_caps(GstCaps* caps) {
  announced_stream_ = std::make_shared<Stream>(CapsPtr(gst_caps_ref(caps)), Video::from(caps));
}

void Input::flush() {
  shown_.reset();
  shown_stream_.reset();
  is_fresh_ = false;
  covered_until_ = 0;
}

BufferPtr Input::peek(Interval& interval) {
  while (BufferPtr buffer{gst_aggregator_pad_peek_buffer(pad())}) {
    const GstSegment segment = [this] {
      const ObjectLock lock(pad());
      return pad_->segment;
    }();
    if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer.get())) {
      interval = {covered_until_, covered_until_ + duration_of(buffer.get())};
      return buffer;
    }
    Interval inside;
    if (gst_segment_clip(&segment, GST_FORMAT_TIME, buffer->pts,
                         buffer->pts + duration_of(buffer.get()), &inside.begin, &inside.end)) {
      interval = {gst_segment_to_running_time(&segment, GST_FORMAT_TIME, inside.begin),
                  gst_segment_to_running_time(&segment, GST_FORMAT_TIME, inside.end)};
      return buffer;
    }
    gst_aggregator_pad_drop_buffer(pad());
  }
  return nullptr;
}

GstClockTime Input::duration_of(const GstBuffer* buffer) const {
  if (GST_BUFFER_DURATION_IS_VALID(buffer)) return buffer->duration;
  if (!announced_stream_) return 0;
  const GstVideoInfo& info = announced_stream_->video.info;
  return Fraction{info.fps_n, info.fps_d}.period();
}

GstClockTime Input::next_time() {
  Interval interval;
  return peek(interval) ? interval.begin : GST_CLOCK_TIME_NONE;
}

void Input::advance(GstClockTime limit) {
  Interval interval;
  while (BufferPtr buffer = peek(interval)) {
    if (interval.begin >= limit) return;
    gst_aggregator_pad_drop_buffer(pad());
    covered_until_ = greater(interval.end, interval.begin + 1);
    // The aggregator turns gap events into empty buffers.
    if (GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_GAP) &&
        gst_buffer_get_size(buffer.get()) == 0)
      continue;
    if (!announced_stream_)
      throw Error(Cause::Input, GST_OBJECT_NAME(pad()), " got a frame before any caps");
    const Layout checked({buffer.get(), &announced_stream_->video});
    shown_ = std::move(buffer);
    shown_stream_ = announced_stream_;
    is_fresh_ = true;
  }
}

bool Input::is_settled(GstClockTime limit) {
  if (covered_until_ >= limit || gst_aggregator_pad_is_eos(pad())) return true;
  const GstClockTime next = next_time();
  return GST_CLOCK_TIME_IS_VALID(next) && next >= limit;
}

bool Input::is_over(GstClockTime limit) const {
  return !is_fresh_ && covered_until_ <= limit && gst_aggregator_pad_is_eos(pad());
}

GstBuffer* Input::show() {
  is_fresh_ = false;
  return shown_.get();
}

}  // namespace cudafx::gst
