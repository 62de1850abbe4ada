#include "viewmux/scheduler.h"

#include <algorithm>
#include <cstring>

namespace cudafx::gst {

void Scheduler::add(GstAggregatorPad* pad) {
  const std::scoped_lock lock(mutex_);
  inputs_.emplace_back(pad);
  std::ranges::sort(inputs_, {}, [](const Input& input) {
    return g_ascii_strtoull(GST_OBJECT_NAME(input.pad()) + std::strlen("sink_"), nullptr, 10);
  });
}

void Scheduler::remove(GstAggregatorPad* pad) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(inputs_, [&](const Input& input) { return input.pad() == pad; });
}

void Scheduler::on_event(GstAggregatorPad* pad, GstEvent* event) {
  const std::scoped_lock lock(mutex_);
  const auto input = std::ranges::find(inputs_, pad, &Input::pad);
  if (input == inputs_.end()) return;
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) input->flush();
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    input->set_caps(caps);
  }
}

void Scheduler::restart() {
  const std::scoped_lock lock(mutex_);
  origin_ = GST_CLOCK_TIME_NONE;
}

void Scheduler::stop() {
  const std::scoped_lock lock(mutex_);
  restart();
  rate_ = {0, 1};
  output_.renegotiate();
  for (Input& input : inputs_) input = Input(input.pad());
}

GstClockTime Scheduler::next_time() {
  const std::scoped_lock lock(mutex_);
  if (GST_CLOCK_TIME_IS_VALID(origin_) && rate_.numerator > 0) return time_of(ticks_);
  GstClockTime earliest = GST_CLOCK_TIME_NONE;
  for (Input& input : inputs_) earliest = lesser(earliest, input.next_time());
  return earliest;
}

GstFlowReturn Scheduler::aggregate(bool timed_out) {
  follow_fastest_rate();
  std::unique_lock lock(mutex_);
  const auto all = [&](const auto& holds) { return std::ranges::all_of(inputs_, holds); };
  const GstClockTime now = next_time();
  if (!GST_CLOCK_TIME_IS_VALID(now)) {
    return all([](const Input& input) { return input.is_over(GST_CLOCK_TIME_NONE); })
               ? GST_FLOW_EOS
               : GST_AGGREGATOR_FLOW_NEED_DATA;
  }
  // Without a frame rate, the next frame of any input is the tick.
  if (!GST_CLOCK_TIME_IS_VALID(origin_) || rate_.numerator == 0) start_ticking(now);
  const GstClockTime next = time_of(ticks_ + 1);

  // The nearest frame wins. Not quite half, where inputs that are half a frame apart would waver.
  const GstClockTime limit = now + (next - now) * 9 / 20 + 1;
  for (Input& input : inputs_) input.advance(limit);
  if (all([&](const Input& input) { return input.is_over(limit); })) return GST_FLOW_EOS;
  if (!timed_out && next > now && !all([&](Input& input) { return input.is_settled(limit); }))
    return GST_AGGREGATOR_FLOW_NEED_DATA;

  std::vector<ShownView> views;
  for (Input& input : inputs_) {
    GstBuffer* buffer = input.show();
    views.push_back({GST_OBJECT_NAME(input.pad()), input.shown_stream(),
                     buffer != nullptr ? share(buffer) : nullptr});
  }
  ++ticks_;
  lock.unlock();
  if (std::ranges::none_of(views, [](const ShownView& view) { return view.buffer != nullptr; }))
    return GST_FLOW_OK;
  return push(views, now, next);
}

void Scheduler::start_ticking(GstClockTime time) {
  origin_ = time;
  ticks_ = 0;
  speed_ = segment().rate;
}

GstClockTime Scheduler::time_of(uint64_t tick) const {
  if (rate_.numerator == 0) return origin_;
  const GstClockTime played =
      gst_util_uint64_scale(tick, GST_SECOND * rate_.denominator, rate_.numerator);
  return origin_ +
         (speed_ == 1 ? played : static_cast<GstClockTime>(static_cast<double>(played) / speed_));
}

void Scheduler::follow_fastest_rate() {
  std::unique_lock lock(mutex_);
  Fraction fastest{0, 1};
  for (const Input& input : inputs_) {
    if (!input.announced_stream()) continue;
    const GstVideoInfo& info = input.announced_stream()->video.info;
    if (gst_util_fraction_compare(info.fps_n, info.fps_d, fastest.numerator, fastest.denominator) >
        0) {
      fastest = {info.fps_n, info.fps_d};
    }
  }
  if (fastest == rate_) return;
  if (GST_CLOCK_TIME_IS_VALID(origin_)) start_ticking(next_time());
  rate_ = fastest;
  lock.unlock();
  // A tick waits for frames that begin up to half a period after it, and these take time to come.
  gst_aggregator_set_latency(self_, fastest.period(), fastest.period());
}

GstFlowReturn Scheduler::push(std::span<const ShownView> views, GstClockTime begin,
                              GstClockTime end) {
  GstClockTime timestamp = GST_CLOCK_TIME_NONE;
  GstClockTime duration = GST_CLOCK_TIME_NONE;
  {
    const ObjectLock lock(self_);
    timestamp = gst_segment_position_from_running_time(&segment(), GST_FORMAT_TIME, begin);
    if (!GST_CLOCK_TIME_IS_VALID(timestamp) || timestamp == segment().stop) return GST_FLOW_EOS;
    if (end > begin)
      duration = static_cast<GstClockTime>(static_cast<double>(end - begin) * speed_);
    segment().position = timestamp;
  }
  gst_aggregator_selected_samples(self_, timestamp, GST_CLOCK_TIME_NONE, duration, nullptr);
  return output_.push(views, rate_, timestamp, duration);
}

}  // namespace cudafx::gst
