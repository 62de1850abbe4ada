#include "elements/viewmux/input.h"

#include <utility>

#include "core/error.h"
#include "meta/metadata.h"
#include "runtime/mapping.h"
#include "runtime/request_pads.h"

struct GstCudaFxViewMuxPad {
  GstAggregatorPad parent;
  cudafx::gst::Input* input;
};

struct GstCudaFxViewMuxPadClass {
  GstAggregatorPadClass parent;
};

G_DEFINE_TYPE(GstCudaFxViewMuxPad, gst_cudafx_view_mux_pad, GST_TYPE_AGGREGATOR_PAD)

static void gst_cudafx_view_mux_pad_class_init(GstCudaFxViewMuxPadClass* klass) {
  klass->parent.flush = [](GstAggregatorPad* pad, GstAggregator*) {
    cudafx::gst::Input::of(pad).flush();
    return GST_FLOW_OK;
  };
  G_OBJECT_CLASS(klass)->finalize = [](GObject* pad) {
    delete &cudafx::gst::Input::of(pad);
    G_OBJECT_CLASS(gst_cudafx_view_mux_pad_parent_class)->finalize(pad);
  };
}

static void gst_cudafx_view_mux_pad_init(GstCudaFxViewMuxPad* self) {
  // Downstream may name fields that the caps leave at their defaults, as a mixer does
  // interlace-mode.
  GST_PAD_SET_ACCEPT_INTERSECT(self);
  self->input = new cudafx::gst::Input(&self->parent);
}

namespace cudafx::gst {

GType Input::pad_type() {
  return gst_cudafx_view_mux_pad_get_type();
}

Input& Input::of(void* pad) {
  return *static_cast<GstCudaFxViewMuxPad*>(pad)->input;
}

uint64_t Input::number() const {
  return number_of(GST_PAD_CAST(pad_));
}

void Input::set_caps(GstCaps* caps) {
  caps_ = std::make_shared<InputCaps>(CapsPtr(gst_caps_ref(caps)), Video::from(caps));
  if (caps_->video.rate() != cadence_.announced()) cadence_ = Cadence(caps_->video.rate());
}

void Input::stop() {
  caps_.reset();
  cadence_ = {};
  now_ = {};
  intake_ = {};
}

// Without a valid beginning if the buffer lies outside the segment.
Input::Interval Input::interval_of(const GstBuffer* buffer) const {
  const GstSegment segment = locked_copy(pad_, pad_->segment);
  const GstClockTime duration =
      GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : cadence_.rate().period();
  if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer))
    return {now_.covered_until, now_.covered_until + duration};
  Interval inside;
  if (!gst_segment_clip(&segment, GST_FORMAT_TIME, buffer->pts, buffer->pts + duration,
                        &inside.begin, &inside.end))
    return {};
  return {gst_segment_to_running_time(&segment, GST_FORMAT_TIME, inside.begin),
          gst_segment_to_running_time(&segment, GST_FORMAT_TIME, inside.end)};
}

bool Input::is_in_segment(const GstBuffer* buffer) const {
  return GST_CLOCK_TIME_IS_VALID(interval_of(buffer).begin);
}

void Input::look_ahead() {
  if (was_flushed_.exchange(false)) {
    now_ = {};
    intake_ = {};
  }
  if (now_.next) return;
  now_.next.reset(gst_aggregator_pad_peek_buffer(pad_));
  if (!now_.next) return;
  now_.next_interval = interval_of(now_.next.get());
  if (!is_gap(now_.next.get())) observe_cadence(now_.next.get());
}

void Input::observe_cadence(const GstBuffer* next) {
  // The first frame has only its duration to go by. One at the start of a segment may have been
  // cut.
  const GstBuffer* earlier = now_.shown ? now_.shown.get() : next;
  const GstClockTime start = locked_copy(pad_, pad_->segment.start);
  if (!GST_BUFFER_PTS_IS_VALID(earlier) || (start > 0 && earlier->pts <= start)) return;
  if (!now_.shown && GST_BUFFER_DURATION_IS_VALID(earlier)) cadence_.expect(earlier->duration);
  if (now_.shown && GST_BUFFER_PTS_IS_VALID(next) && next->pts >= earlier->pts)
    cadence_.observe(next->pts - earlier->pts);
}

GstClockTime Input::next_time() {
  look_ahead();
  if (now_.is_unsent) return now_.shown_begin;
  return now_.next ? now_.next_interval.begin : GST_CLOCK_TIME_NONE;
}

Input::Progress Input::advance(GstClockTime limit, Keep keep, GstClockTime keep_from) {
  for (look_ahead(); now_.next; look_ahead()) {
    if (now_.next_interval.begin >= limit) return Progress::Done;
    const bool keeps = keep == Keep::All || (keep == Keep::IfVariable && is_variable());
    if (keeps && now_.is_unsent && now_.shown_begin >= keep_from && !is_gap(now_.next.get()))
      return Progress::Crowded;
    take_next();
  }
  return now_.covered_until >= limit || gst_aggregator_pad_is_eos(pad_) ? Progress::Done
                                                                        : Progress::NeedsData;
}

void Input::take_next() {
  gst_aggregator_pad_drop_buffer(pad_);
  BufferPtr buffer = std::move(now_.next);
  const Interval interval = now_.next_interval;
  now_.covered_until =
      max(cadence_.is_doubtful() && GST_BUFFER_PTS_IS_VALID(buffer.get()) ? 0 : interval.end,
          interval.begin + 1);
  if (is_gap(buffer.get())) return;
  if (!caps_) throw Error(Cause::Input, GST_OBJECT_NAME(pad_), " got a frame before any caps");
  const Layout checked({buffer.get(), &caps_->video});
  if (gst_buffer_get_video_caption_meta(buffer.get()) != nullptr) {
    if (!now_.captions) now_.captions.reset(gst_buffer_new());
    copy_captions(buffer.get(), now_.captions.get());
  }
  if (now_.is_unsent) intake_.skip(std::move(now_.snapshot));
  now_.snapshot = intake_.receive(buffer.get(), caps_->video, 0, locked_copy(pad_, pad_->segment));
  now_.shown = std::move(buffer);
  now_.shown_caps = caps_;
  now_.shown_begin = interval.begin;
  now_.is_unsent = true;
}

bool Input::is_over(GstClockTime limit) const {
  return !now_.is_unsent && now_.covered_until <= limit && gst_aggregator_pad_is_eos(pad_);
}

ShownView Input::show() {
  now_.is_unsent = false;
  return {GST_OBJECT_NAME(pad_),
          now_.shown_caps,
          now_.shown ? share(now_.shown.get()) : nullptr,
          std::move(now_.captions),
          {now_.snapshot, intake_.take_skipped(0), {}, serial_},
          &box_mover_};
}

ShownView Input::preview() {
  look_ahead();
  if (!now_.next || !caps_ || is_gap(now_.next.get())) return {};
  return {GST_OBJECT_NAME(pad_), caps_, share(now_.next.get()), nullptr};
}

}  // namespace cudafx::gst
