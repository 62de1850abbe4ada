#include "transform/element.h"

#include "meta/overlay_painter.h"
#include "runtime/report.h"
#include "transform/negotiation.h"

namespace cudafx::gst {
namespace {

GstCaps* caps_of(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  return caps;
}

bool brings_new_caps(GstPad* pad, GstEvent* event) {
  const CapsPtr current(gst_pad_get_current_caps(pad));
  return !current || !gst_caps_is_equal(caps_of(event), current.get());
}

}  // namespace

Element::Element(GstBaseTransform* self, GstBaseTransformClass* parent,
                 std::unique_ptr<Filter> filter, OverlayPolicy overlays)
    : self_(self),
      parent_(parent),
      filter_(std::move(filter)),
      overlays_(overlays),
      backend_selector_(GST_ELEMENT_CAST(self)),
      bundler_(*filter_) {
  filter_->attach_to(GST_ELEMENT_CAST(self), cancelled_);
  gst_base_transform_set_qos_enabled(self, TRUE);
  // It would ask upstream for downstream's size, whatever the settings make of that.
  gst_base_transform_set_prefer_passthrough(self, FALSE);
}

// The back end.

void Element::start() {
  forget_device_failure(GST_ELEMENT_CAST(self_));
  latch_settings();
  set_backend(backend_selector_.open(cancelled_));
}

void Element::stop() {
  set_backend(nullptr);
}

void Element::set_backend(std::unique_ptr<Backend> backend) {
  std::shared_ptr<Backend> other = std::move(backend);
  {
    const StreamLock stream_lock(self_->sinkpad);  // serialized queries come in any state
    waiting_ = {};
    latency_estimator_ = {};
    caps_in_line_ = 0;
    caps_in_force_.reset();
    renderer_.reset();
    bundler_.reset(Filter::ResetCause::Stop);
    if (backend_)
      backend_->use_device([this](Device&) { filter_->reset(Filter::ResetCause::Stop); });
    if (other) renderer_ = std::make_unique<Renderer>(GST_ELEMENT_CAST(self_), *filter_, *other);
    last_refusal_.clear();
    cancelled_ = false;

    backend_selector_.set_active(other.get());

    const ObjectLock object_lock(self_);
    plan_.reset();
    backend_.swap(other);
  }
  g_object_notify(G_OBJECT(self_), "active-backend");
}

// Caps and allocation.

CapsPtr Element::transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const {
  const CapsPtr limits(
      gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? self_->srcpad : self_->sinkpad));
  return within(filter, opposite_caps(*filter_, direction, caps, limits.get(),
                                      backend_selector_.offers_cuda_memory(),
                                      overlays_ == OverlayPolicy::BlendInFilter));
}

CapsPtr Element::fixate_caps(GstCaps* input, GstCaps* allowed) {
  // `allowed` has passed through our own caps, which always name CUDA memory. Without a peer it is
  // merely the input.
  const CapsPtr downstream(gst_pad_peer_query_caps(self_->srcpad, nullptr));
  const CapsPtr unlinked =
      gst_pad_is_linked(self_->srcpad) ? nullptr : transform_caps(GST_PAD_SINK, input, nullptr);
  try {
    Plan start;
    start.in = VideoCaps::from(input);
    start.views = start.in.views();
    start.views.rate_counts_buffers = start.views.buffers > 1 && bundler_.rate_counts_buffers();
    auto [output, plan] =
        choose_output(std::bind_front(&Filter::negotiate, filter_.get()), start,
                      unlinked ? unlinked.get() : allowed, names_cuda_memory(downstream.get()));
    last_refusal_.clear();
    // Here and not in set_caps(), which is skipped if a new plan has the caps of the old. If
    // downstream then refuses them, no frame passes until there is another.
    set_plan(std::move(plan));
    return std::move(output);
  } catch (const Error& refusal) {
    // Refused caps are sticky, and so come again before every event and buffer.
    if (std::exchange(last_refusal_, refusal.what()) != refusal.what()) throw;
    return CapsPtr(gst_caps_new_empty());
  }
}

void Element::set_plan(Plan plan) {
  auto shared = std::make_shared<const Plan>(std::move(plan));
  const ObjectLock lock(self_);
  plan_.swap(shared);
  plan_is_stale_ = false;
}

void Element::set_caps(GstCaps* input, GstCaps* output) {
  GST_INFO_OBJECT(self_, "from %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT, input, output);
  caps_in_force_.reset(gst_caps_ref(input));
  reset(Filter::ResetCause::NewCaps);
  backend_->use_device([](Device& device) { device.release_scratch(); });
  renderer_->forget_caps();

  downstream_ = {};
  gst_base_transform_set_passthrough(
      self_,
      filter_->is_passthrough(*plan_) && plan_->in.in_cuda_memory == plan_->out.in_cuda_memory);
  post_latency_if_changed();
}

void Element::post_latency_if_changed() {
  if (const GstClockTime latency = plan_->latency(latency_estimator_.estimate());
      latency_.exchange(latency) != latency) {
    gst_element_post_message(GST_ELEMENT_CAST(self_),
                             gst_message_new_latency(GST_OBJECT_CAST(self_)));
  }
}

void Element::decide_allocation(GstQuery* query) {
  downstream_ = DownstreamAllocation::from(query);
  choose_pool(*backend_, *plan_, query);
}

bool Element::propose_allocation(GstQuery* decided, GstQuery* query) {
  if (!plan_) return false;
  const GType overlays = GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE;
  guint index = 0;
  if (gst_base_transform_is_passthrough(self_)) {
    const bool answered = gst_pad_peer_query(self_->srcpad, query);
    downstream_ = answered ? DownstreamAllocation::from(query) : DownstreamAllocation{};
    if (answered) add_own_buffers(*backend_, *plan_, query);
    while (overlays_ != OverlayPolicy::Forward &&
           gst_query_find_allocation_meta(query, overlays, &index))
      gst_query_remove_nth_allocation_meta(query, index);
    return answered;
  }
  offer_pool(*backend_, *plan_, downstream_, query);
  if (overlays_ == OverlayPolicy::BlendInFilter)
    gst_query_add_allocation_meta(query, overlays, nullptr);
  if (overlays_ == OverlayPolicy::Forward && decided != nullptr &&
      gst_query_find_allocation_meta(decided, overlays, &index)) {
    const GstStructure* window = nullptr;
    gst_query_parse_nth_allocation_meta(decided, index, &window);
    gst_query_add_allocation_meta(query, overlays, window);
  }
  return true;
}

// Frames.

void Element::latch_settings() {
  plan_is_stale_ |= filter_->latch_settings();
}

// Without new caps if the filter can: those would cost a new pool on every frame of an animation.
void Element::renew_plan() {
  if (Plan plan = *plan_; filter_->update_plan(plan)) {
    set_plan(std::move(plan));
  } else {
    gst_base_transform_reconfigure_src(self_);
  }
  // What the filter makes of a tag may have changed too.
  const auto tag_on = [](GstPad* pad, guint index) {
    return MiniObjectPtr<GstEvent>(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, index));
  };
  for (guint i = 0; MiniObjectPtr<GstEvent> tag = tag_on(self_->sinkpad, i); ++i) {
    filter_->handle_event(tag);
    const MiniObjectPtr<GstEvent> sent = tag_on(self_->srcpad, i);
    if (sent && !gst_tag_list_is_equal(tags_of(tag.get()), tags_of(sent.get())))
      gst_pad_push_event(self_->srcpad, tag.release());
  }
}

void Element::post_warnings() {
  for (const std::string& text : filter_->take_warnings())
    post_warning(GST_ELEMENT_CAST(self_), text);
}

GstFlowReturn Element::refusal() const {
  const ObjectLock lock(self_->srcpad);
  return GST_PAD_IS_FLUSHING(self_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}

// We read any strides, but downstream may not. Throws unless the buffer holds all of its views.
bool Element::may_forward(GstBuffer* buffer) const {
  const VideoCaps& in = plan_->in;
  bool is_default = true;
  for (int view = 0; view < plan_->views.per_buffer; ++view)
    is_default &= BufferLayout({buffer, &in, view, plan_->views.per_buffer}).is_default();
  return in.in_cuda_memory == plan_->out.in_cuda_memory &&
         (in.in_cuda_memory || is_default ||
          (downstream_.takes_video_meta && applied_crop(buffer, in) == nullptr));
}

// Negotiates again if that has been asked for. The parent would do so for the sink pad's caps.
bool Element::reconfigure() {
  if (caps_in_line_ == 0) return gst_base_transform_reconfigure(self_);
  return !gst_pad_needs_reconfigure(self_->srcpad) ||
         parent_->sink_event(self_, gst_event_new_caps(caps_in_force_.get()));
}

// Gives the task its plan, and a pool if it needs one. A passthrough has none, and shares
// downstream's with upstream, so both sides must ask again when it begins or ends. That may bring
// new caps, and so the plan is final only once there is nothing left to ask.
bool Element::prepare_route(PendingFrame& frame) {
  for (;;) {
    frame.plan = plan_;
    frame.may_forward = may_forward(frame.inputs.buffers.front().get());
    const bool passthrough = frame.may_forward && filter_->is_passthrough(*plan_);
    if (passthrough == static_cast<bool>(gst_base_transform_is_passthrough(self_))) return true;
    gst_base_transform_set_passthrough(self_, passthrough);
    gst_base_transform_reconfigure_src(self_);
    gst_base_transform_reconfigure_sink(self_);
    if (passthrough) return true;
    if (!reconfigure()) return false;
  }
}

// Puts the settings for a buffer's time into force. Returns whether there is then a plan.
bool Element::prepare_for(GstBuffer* buffer) {
  const GstClockTime stream_time =
      self_->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_stream_time(&self_->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
          : GST_CLOCK_TIME_NONE;
  if (GST_CLOCK_TIME_IS_VALID(stream_time))
    gst_object_sync_values(GST_OBJECT_CAST(self_), stream_time);
  latch_settings();
  if (plan_)
    plan_is_stale_ |= filter_->handle_crop_meta(plan_->in.size(), visible_part(buffer, plan_->in));
  if (plan_ && plan_is_stale_) renew_plan();
  return reconfigure() && plan_;
}

GstFlowReturn Element::submit_input_buffer(BufferPtr buffer) {
  if (!has_started()) return GST_FLOW_FLUSHING;
  if (!prepare_for(buffer.get())) return refusal();
  const Plan& plan = caps_in_line_ > 0 ? plan_of_arrivals_ : *plan_;
  if (overlays_ == OverlayPolicy::BlendFirst)
    buffer = with_overlays_blended(plan, std::move(buffer));
  if (plan_->look_ahead > 0) {
    const CapsPtr caps(gst_pad_get_current_caps(self_->sinkpad));
    buffer = renderer_->copy_if_pool_is_bounded(plan, caps.get(), std::move(buffer));
  }

  PendingFrame frame;
  frame.number = ++arrivals_;
  frame.inputs = bundler_.add(plan, std::move(buffer), self_->segment);
  const std::vector<BufferPtr>& inputs = frame.inputs.buffers;
  if (inputs.size() > 1 && plan.views.rate_counts_buffers != bundler_.rate_counts_buffers())
    gst_base_transform_reconfigure_src(self_);
  if (!inputs.empty()) {
    frame.when = TimeRange::of(inputs.front().get(), self_->segment, plan.in.rate().period());
    if (frame.inputs.first_view == 0)
      latency_estimator_.observe(frame.inputs.links.front().shown->time, plan_->look_ahead);
    const BufferView first{inputs.front().get(), &plan.in, 0, plan.views.per_buffer};
    filter_->preview(frame.as_input(plan),
                     [&](const PictureWork& work) { backend_->read_pixels(first, work); });
    waiting_.add(std::move(frame));
  }
  post_warnings();
  post_latency_if_changed();
  return GST_FLOW_OK;
}

GstFlowReturn Element::generate_output(GstBuffer** output) {
  if (!plan_ || waiting_.size() <= plan_->frames_queued()) return GST_FLOW_OK;
  BufferPtr result;
  const GstFlowReturn flow = finish_oldest(result);
  *output = result.release();
  return flow;
}

GstFlowReturn Element::finish_oldest(BufferPtr& output) {
  auto [events, frame] = waiting_.take();
  if (!pass_on_from_line(std::move(events))) return refusal();
  GstBuffer* first = frame.inputs.buffers.front().get();

  // The parent judges lateness by the first buffer, so QoS drops a frame's buffers together. It may
  // also negotiate again, so nothing is decided before it, and it isn't asked while caps are in
  // line.
  GstFlowReturn flow = GST_FLOW_OK;
  if (caps_in_line_ == 0)
    flow = parent_->submit_input_buffer(self_, GST_BUFFER_IS_DISCONT(first), gst_buffer_ref(first));
  gst_clear_buffer(&self_->queued_buf);
  if (flow != GST_FLOW_OK && flow != GST_BASE_TRANSFORM_FLOW_DROPPED) return flow;
  if (!prepare_route(frame)) return refusal();
  post_latency_if_changed();

  frame.mode = filter_->prepare(frame.as_input(*frame.plan));
  if (std::optional<CoordinateMap> map = filter_->map_at(frame.as_input(*frame.plan))) {
    Plan moved = *frame.plan;
    moved.map = std::move(*map);
    set_plan(std::move(moved));
    frame.plan = plan_;
  }
  if (filter_->is_passthrough(*frame.plan)) frame.mode = TransformMode::Unchanged;
  if (flow == GST_FLOW_OK) {
    const PoolPtr pool(gst_base_transform_get_buffer_pool(self_));
    bundler_.add_dropped_boxes(frame.inputs);
    flow = renderer_->render(std::move(frame), pool.get(), output);
  } else {
    bundler_.drop(std::move(frame.inputs));
  }
  post_warnings();
  if (output && overlays_ == OverlayPolicy::BlendInFilter) remove_overlays(output.get());
  return flow;
}

// After a failure the rest is dropped.
void Element::push_waiting() {
  GstFlowReturn flow = GST_FLOW_OK;
  while (waiting_.size() > 0 && (flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED)) {
    BufferPtr output;
    flow = guard_flow(self_, [&] { return finish_oldest(output); });
    if (output && flow == GST_FLOW_OK) flow = gst_pad_push(self_->srcpad, output.release());
  }
  // Upstream, which would say so, never hears of it.
  if (flow == GST_FLOW_NOT_NEGOTIATED) GST_ELEMENT_FLOW_ERROR(self_, flow);
  if (waiting_.size() > 0) waiting_.flush();
  pass_on_from_line(waiting_.take_events());
}

// Events and queries.

void Element::reset(Filter::ResetCause cause) {
  bundler_.reset(cause);
  backend_->drain();
  backend_->use_device([&](Device&) { filter_->reset(cause); });
  post_warnings();
}

// Whether no frame can be looked ahead to across it. Other events wait in line.
bool Element::ends_waiting(GstEvent* event) const {
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
      return brings_new_caps(self_->sinkpad, event) &&
             !(waiting_.size() > 0 && plan_->looks_across_caps);
    case GST_EVENT_STREAM_START:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_GAP:
    case GST_EVENT_EOS:
      return true;
    default:
      return false;
  }
}

bool Element::sink_event(EventPtr event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_FLUSH_START) cancel();
  if (type == GST_EVENT_FLUSH_STOP) cancelled_ = false;
  if (!GST_EVENT_IS_SERIALIZED(event.get())) return parent_->sink_event(self_, event.release());
  if (!has_started()) return false;

  if (type == GST_EVENT_FLUSH_STOP) {
    waiting_.flush();
    forget_device_failure(GST_ELEMENT_CAST(self_));
    reset(Filter::ResetCause::Flush);
  } else if (ends_waiting(event.get())) {
    push_waiting();
  } else if (type == GST_EVENT_CAPS && (waiting_.size() > 0 || caps_in_line_ > 0)) {
    if (brings_new_caps(self_->sinkpad, event.get())) put_caps_in_line(std::move(event));
    return true;
  } else if (waiting_.size() > 0) {
    waiting_.add(std::move(event));
    return true;
  }
  if (starts_stream(event.get())) bundler_.start_stream();
  return pass_on(std::move(event));
}

void Element::put_caps_in_line(EventPtr event) {
  plan_of_arrivals_.in = plan_of_arrivals_.out = VideoCaps::from(caps_of(event.get()));
  plan_of_arrivals_.views = plan_of_arrivals_.in.views();
  renderer_->forget_caps();
  waiting_.add(std::move(event));
  ++caps_in_line_;
}

// Returns false if that leaves caps that are refused.
bool Element::pass_on_from_line(std::vector<EventPtr> events) {
  bool is_negotiated = true;
  for (EventPtr& event : events) {
    const bool is_caps = GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS;
    if (is_caps) {
      --caps_in_line_;
      caps_in_force_.reset(gst_caps_ref(caps_of(event.get())));
    }
    const bool is_taken = pass_on(std::move(event));
    if (is_caps) is_negotiated = is_taken;
  }
  return is_negotiated;
}

bool Element::pass_on(EventPtr event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_CAPS) latch_settings();
  if (type == GST_EVENT_TAG || type == GST_EVENT_STREAM_START)
    plan_is_stale_ |= filter_->handle_event(event);
  if (type == GST_EVENT_EOS) reset(Filter::ResetCause::Eos);
  return parent_->sink_event(self_, event.release());
}

void Element::navigate(MiniObjectPtr<GstEvent>& event) const {
  const std::shared_ptr<const Backend> backend = locked_copy(self_, backend_);
  const std::shared_ptr<const Plan> plan = locked_copy(self_, plan_);
  Point point;
  if (!backend || !plan || !gst_navigation_event_get_coordinates(event.get(), &point.x, &point.y) ||
      !std::isfinite(point.x + point.y))
    return;
  backend->use_device_const(
      [&](const Device& device) { point = filter_->source_of(*plan, device, point); });
  event.reset(gst_event_make_writable(event.release()));
  gst_navigation_event_set_coordinates(event.get(), point.x, point.y);
}

bool Element::src_event(MiniObjectPtr<GstEvent> event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_NAVIGATION) navigate(event);
  return parent_->src_event(self_, event.release());
}

bool Element::query(GstPadDirection direction, GstQuery* query) {
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (type == GST_QUERY_CONTEXT) {
    const std::shared_ptr<const Backend> backend = locked_copy(self_, backend_);
    if (backend && backend->answer_context(query)) return true;
  }
  // Both mean that upstream wants its buffers back.
  if (direction == GST_PAD_SINK && (type == GST_QUERY_DRAIN || type == GST_QUERY_ALLOCATION)) {
    if (backend_) {
      if (type == GST_QUERY_DRAIN) push_waiting();
      backend_->drain();
    } else if (type == GST_QUERY_ALLOCATION) {
      return false;  // unlike events and buffers, queries still come once we have stopped
    }
  }
  if (direction == GST_PAD_SINK && type == GST_QUERY_ALLOCATION && caps_in_line_ > 0) {
    offer_pool(*backend_, plan_of_arrivals_, downstream_, query);
    return true;
  }
  if (!parent_->query(self_, direction, query)) return false;
  if (type == GST_QUERY_LATENCY) {
    gboolean live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    const GstClockTime own = latency_;
    gst_query_set_latency(query, live, least + own,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  }
  return true;
}

}  // namespace cudafx::gst
