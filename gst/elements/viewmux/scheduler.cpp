#include "elements/viewmux/scheduler.h"

#include <algorithm>

namespace cudafx::gst {
namespace {

// Containers round timestamps to this precision.
constexpr GstClockTime kSameMoment = GST_MSECOND;

// Returns how long after its tick a frame may begin. That is a little under half a period, because
// inputs that are exactly half a frame apart would otherwise jitter between two ticks.
GstClockTime tolerance_for(GstClockTime period) {
  return period * 9 / 20 + 1;
}

Fraction faster(Fraction a, Fraction b) {
  return a.value() < b.value() ? b : a;
}

// Returns the time of the earliest frame. A frame of a fixed-rate input waits for one of a
// variable-rate input that follows closely, so that they go out together.
GstClockTime next_frame_time(std::span<const ObjectPtr<GstPad>> inputs) {
  GstClockTime steady = GST_CLOCK_TIME_NONE;
  GstClockTime steady_deadline = GST_CLOCK_TIME_NONE;
  GstClockTime variable = GST_CLOCK_TIME_NONE;
  for (const auto& pad : inputs) {
    Input& input = Input::of(pad.get());
    const GstClockTime time = input.next_time();
    if (input.is_variable()) {
      variable = min(variable, time);
    } else if (GST_CLOCK_TIME_IS_VALID(time)) {
      steady = min(steady, time);
      steady_deadline =
          min(steady_deadline, time + tolerance_for(input.rate_monitor().rate().period()));
    }
  }
  return variable < steady_deadline ? variable : steady;
}

}  // namespace

void Scheduler::restart() {
  origin_ = GST_CLOCK_TIME_NONE;
  earliest_ = 0;
}

void Scheduler::stop() {
  restart();
  rate_ = {0, 1};
  has_started_ = is_outrun_ = false;
  output_.forget();
  for (const auto& pad : sink_pads_of(self_)) Input::of(pad.get()).stop();
}

void Scheduler::choose_rate(const Pads& inputs) {
  Fraction announced{0, 1};
  Fraction steady{0, 1};
  GstClockTime closest_variable = GST_CLOCK_TIME_NONE;
  for (const auto& pad : inputs) {
    const Input& input = Input::of(pad.get());
    announced = faster(announced, input.rate_monitor().announced());
    steady = faster(steady, input.rate_monitor().rate());
    if (input.is_variable())
      closest_variable = min(closest_variable, input.rate_monitor().spacing());
  }
  is_outrun_ |=
      GST_CLOCK_TIME_IS_VALID(closest_variable) && closest_variable + kSameMoment < steady.period();
  may_skip_frames_ = announced.numerator > 0 && output_.wanted_rate() == announced;
  const Fraction rate = may_skip_frames_ ? announced : is_outrun_ ? Fraction{0, 1} : steady;
  if (rate == rate_) return;

  origin_ = GST_CLOCK_TIME_IS_VALID(origin_) && rate.numerator > 0 ? time_of(ticks_)
                                                                   : GST_CLOCK_TIME_NONE;
  ticks_ = 0;
  rate_ = rate;
  // A tick waits for frames that begin up to half a period after it, and these take time to come.
  gst_aggregator_set_latency(self_, rate.period(), rate.period());
}

GstClockTime Scheduler::next_time(const Pads& inputs) {
  if (GST_CLOCK_TIME_IS_VALID(origin_)) return time_of(ticks_);
  GstClockTime first = GST_CLOCK_TIME_NONE;
  for (const auto& pad : inputs) first = min(first, Input::of(pad.get()).next_time());
  if (!GST_CLOCK_TIME_IS_VALID(first)) return first;
  if (obeys_start_time_ && !has_started_)
    return earliest_ = gst_aggregator_simple_get_next_time(self_);
  return max(rate_.numerator > 0 ? first : next_frame_time(inputs), earliest_);
}

GstClockTime Scheduler::time_of(uint64_t tick) const {
  const GstClockTime played =
      gst_util_uint64_scale(tick, GST_SECOND * rate_.denominator, rate_.numerator);
  return origin_ +
         (speed_ == 1 ? played : static_cast<GstClockTime>(static_cast<double>(played) / speed_));
}

// Advances all inputs, and returns whether a frame that begins before `limit` may still arrive.
// Variable-rate inputs go first: if they change the output rate, the others must not advance to a
// tick that is no longer the next.
bool Scheduler::advance(const Pads& inputs, GstClockTime now, GstClockTime limit) {
  using enum Input::Keep;
  const Fraction rate = rate_;
  const bool is_steady = rate.numerator > 0;
  const bool is_seeking_start = obeys_start_time_ && !has_started_;
  const Input::Keep keep = !is_steady ? All : may_skip_frames_ ? None : IfVariable;
  bool needs_data = false;
  for (const bool only_variable : {true, false}) {
    needs_data = false;
    for (const auto& pad : inputs) {
      Input& input = Input::of(pad.get());
      if (only_variable && !input.is_variable()) continue;
      const Input::Progress progress = input.advance(limit, keep, is_seeking_start ? now : 0);
      needs_data |= progress == Input::Progress::NeedsData && (is_steady || is_seeking_start);
      is_outrun_ |= progress == Input::Progress::WouldSkip && is_steady;
    }
    choose_rate(inputs);
    if (rate_ != rate) break;
  }
  return needs_data;
}

GstFlowReturn Scheduler::aggregate(bool timed_out) {
  const Pads inputs = sink_pads_of(self_);
  const auto are_over = [&](GstClockTime limit) {
    return std::ranges::all_of(
        inputs, [&](const auto& pad) { return Input::of(pad.get()).is_over(limit); });
  };
  for (const auto& pad : inputs) Input::of(pad.get()).peek();
  choose_rate(inputs);
  const GstClockTime now = next_time(inputs);
  if (!GST_CLOCK_TIME_IS_VALID(now))
    return are_over(GST_CLOCK_TIME_NONE) ? GST_FLOW_EOS : GST_AGGREGATOR_FLOW_NEED_DATA;

  const Fraction rate = rate_;
  const bool is_steady = rate.numerator > 0;
  if (is_steady && !GST_CLOCK_TIME_IS_VALID(origin_)) {
    origin_ = now;
    ticks_ = 0;
    speed_ = locked_copy(self_, segment()).rate;
  }
  const GstClockTime next = is_steady ? time_of(ticks_ + 1) : now;
  const GstClockTime limit = now + (is_steady ? tolerance_for(next - now) : kSameMoment);
  const bool needs_data = advance(inputs, now, limit);
  if (rate_ != rate) return aggregate(timed_out);
  if (are_over(limit)) return GST_FLOW_EOS;
  if (needs_data && !timed_out) return GST_AGGREGATOR_FLOW_NEED_DATA;

  ++ticks_;
  has_started_ = true;
  earliest_ = now;
  return push(inputs, now, next);
}

GstFlowReturn Scheduler::push(const Pads& inputs, GstClockTime begin, GstClockTime end) {
  std::vector<ShownView> views;
  views.reserve(inputs.size());
  for (const auto& pad : inputs) views.push_back(Input::of(pad.get()).show());
  // Black views take their size and format from another view. Before any frame is shown, they take
  // them from the first queued frame.
  const auto shown =
      std::ranges::find_if(views, [](const ShownView& view) { return view.buffer != nullptr; });
  ShownView upcoming;
  for (const auto& pad : inputs) {
    if (obeys_start_time_ && shown == views.end() && !upcoming.buffer)
      upcoming = Input::of(pad.get()).preview();
  }
  const ShownView& model = shown != views.end() ? *shown : upcoming;
  if (!model.buffer) return GST_FLOW_OK;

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
  return output_.push(views, model, rate_, timestamp, duration);
}

}  // namespace cudafx::gst
