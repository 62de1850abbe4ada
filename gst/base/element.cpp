#include "base/element.h"

#include "base/allocation.h"
#include "base/negotiation.h"
#include "base/report.h"
#include "core/copy.h"
#include "core/error.h"

namespace cudafx::gst {

Element::Element(GstBaseTransform* self, GstBaseTransformClass* parent,
                 std::unique_ptr<Filter> filter)
    : self_(self), parent_(parent), filter_(std::move(filter)) {
  filter_->warn = [self](const std::string& text) { post_warning(GST_ELEMENT_CAST(self), text); };
  gst_base_transform_set_qos_enabled(self, TRUE);
  // It would ask upstream for downstream's size, whatever the settings make of that.
  gst_base_transform_set_prefer_passthrough(self, FALSE);
}

// The back end.

void Element::start() {
  last_refusal_.clear();
  logged_steps_.clear();
  forget_device_failure(GST_ELEMENT_CAST(self_));
  latch_settings();
  set_backend(open_backend());
}

void Element::stop() {
  inputs_.clear();
  if (!backend_) return;
  {
    const std::scoped_lock lock(mutex_);
    backend_->use_device([this](Device&) { filter_->interrupt(Filter::Break::Stop); });
    filter_->in = filter_->out = {};
  }
  set_backend(nullptr);
}

std::unique_ptr<Backend> Element::open_backend() {
  const BackendSettings settings = [this] {
    const ObjectLock lock(self_);
    return backend_settings;
  }();
  if (settings.choice != BackendChoice::Cpu) {
    try {
      return open_cuda_backend(GST_ELEMENT_CAST(self_), settings.device_id, settings.threads);
    } catch (const Error& error) {
      const std::string why =
          concat("CUDA device ", greater(settings.device_id, 0), " cannot be used: ", error.what());
      if (settings.choice == BackendChoice::Cuda) throw Error(Cause::Device, why);
      post_info(GST_ELEMENT_CAST(self_), "running on the CPU, because " + why);
    }
  }
  return open_cpu_backend(settings.threads);
}

void Element::set_backend(std::unique_ptr<Backend> backend) {
  std::shared_ptr<Backend> other = std::move(backend);
  if (other) GST_INFO_OBJECT(self_, "running on the %s", other->is_gpu() ? "GPU" : "CPU");
  {
    const std::scoped_lock lock(mutex_);
    const ObjectLock object_lock(self_);
    backend_.swap(other);
    active_backend_ = !backend_            ? ActiveBackend::None
                      : backend_->is_gpu() ? ActiveBackend::Cuda
                                           : ActiveBackend::Cpu;
  }
  g_object_notify(G_OBJECT(self_), "active-backend");
}

// Caps and allocation.

bool Element::offers_cuda_memory() const {
  if (has_started()) return active_backend_ == ActiveBackend::Cuda;
  const ObjectLock lock(self_);
  return backend_settings.choice != BackendChoice::Cpu;
}

CapsPtr Element::transform_caps(GstPadDirection direction, GstCaps* caps, GstCaps* filter) const {
  const CapsPtr limits(
      gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? self_->srcpad : self_->sinkpad));
  CapsPtr result = opposite_caps(*filter_, direction, caps, limits.get(), offers_cuda_memory());
  if (filter != nullptr)
    result.reset(gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST));
  return result;
}

CapsPtr Element::fixate_caps(GstCaps* input, GstCaps* allowed) {
  // `allowed` has passed through our own caps, which always name CUDA memory. Without a peer it is
  // merely the input.
  const CapsPtr downstream(gst_pad_peer_query_caps(self_->srcpad, nullptr));
  const CapsPtr unlinked =
      gst_pad_is_linked(self_->srcpad) ? nullptr : transform_caps(GST_PAD_SINK, input, nullptr);
  const std::scoped_lock lock(mutex_);
  try {
    CapsPtr output = choose_output(*filter_, input, unlinked ? unlinked.get() : allowed,
                                   names_cuda_memory(downstream.get()));
    last_refusal_.clear();
    return output;
  } catch (const Error& refusal) {
    // Refused caps are sticky, and so come again before every event and buffer.
    if (std::exchange(last_refusal_, refusal.what()) != refusal.what()) throw;
    return CapsPtr(gst_caps_new_empty());
  }
}

void Element::set_caps(GstCaps* input, GstCaps* output) {
  GST_INFO_OBJECT(self_, "from %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT, input, output);
  const std::scoped_lock lock(mutex_);
  filter_->in = Video::from(input);
  filter_->out = Video::from(output);
  interrupt(Filter::Break::NewCaps);
  backend_->use_device([](Device& device) { device.release_scratch(); });

  downstream_takes_video_meta_ = false;
  gst_base_transform_set_passthrough(
      self_,
      filter_->is_passthrough() && filter_->in.in_cuda_memory == filter_->out.in_cuda_memory);
  if (const GstClockTime latency = filter_->latency(); latency_.exchange(latency) != latency) {
    gst_element_post_message(GST_ELEMENT_CAST(self_),
                             gst_message_new_latency(GST_OBJECT_CAST(self_)));
  }
}

void Element::decide_allocation(GstQuery* query) {
  const std::scoped_lock lock(mutex_);
  downstream_takes_video_meta_ = takes_video_meta(query);
  choose_pool(*backend_, query);
}

bool Element::propose_allocation(GstQuery* query) {
  if (gst_base_transform_is_passthrough(self_)) {
    const bool answered = gst_pad_peer_query(self_->srcpad, query);
    downstream_takes_video_meta_ = answered && takes_video_meta(query);
    return answered;
  }
  const std::scoped_lock lock(mutex_);
  if (!backend_)
    return false;  // unlike events and buffers, queries still come once we have stopped
  offer_pool(*backend_, query, filter_->buffers_per_frame());
  return true;
}

// Frames.

void Element::latch_settings() {
  const std::scoped_lock lock(mutex_);
  if (filter_->latch_settings()) gst_base_transform_reconfigure_src(self_);
}

// Whether downstream could take this input buffer itself. We read any strides; it may not.
bool Element::may_forward(GstBuffer* buffer) const {
  const Video& in = filter_->in;
  const Layout layout({buffer, &in});
  return in.in_cuda_memory == filter_->out.in_cuda_memory &&
         (in.in_cuda_memory || layout.is_default() ||
          (downstream_takes_video_meta_ && applied_crop(buffer, in) == nullptr));
}

// A passthrough has no pool, and shares downstream's with upstream, so both sides must ask again.
void Element::set_passthrough(bool wanted) {
  if (wanted == static_cast<bool>(gst_base_transform_is_passthrough(self_))) return;
  gst_base_transform_set_passthrough(self_, wanted);
  gst_base_transform_reconfigure_src(self_);
  gst_base_transform_reconfigure_sink(self_);
}

GstFlowReturn Element::submit_input_buffer(bool is_discont, BufferPtr buffer) {
  if (!has_started()) return GST_FLOW_FLUSHING;
  const GstClockTime stream_time =
      self_->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_stream_time(&self_->segment, GST_FORMAT_TIME,
                                       GST_BUFFER_PTS(buffer.get()))
          : GST_CLOCK_TIME_NONE;
  if (GST_CLOCK_TIME_IS_VALID(stream_time))
    gst_object_sync_values(GST_OBJECT_CAST(self_), stream_time);
  latch_settings();
  if (!gst_base_transform_reconfigure(self_) || filter_->in.format == nullptr) {
    return GST_PAD_IS_FLUSHING(self_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }

  bool passthrough = false;
  {
    const std::scoped_lock lock(mutex_);
    inputs_ = filter_->gather(std::move(buffer));
    if (inputs_.empty()) return GST_FLOW_OK;
    boxes_.clear();
    for (size_t i = 0; i < inputs_.size(); ++i)
      read_boxes(inputs_[i].get(), static_cast<int>(i), boxes_);
    treatment_ = filter_->examine(boxes_);
    if (filter_->is_passthrough()) treatment_ = Treatment::None;
    passthrough = filter_->is_passthrough() && may_forward(inputs_.front().get());
  }
  set_passthrough(passthrough);

  // The parent judges lateness by the first buffer, so QoS drops a frame's buffers together.
  const GstFlowReturn flow =
      parent_->submit_input_buffer(self_, is_discont, inputs_.front().release());
  inputs_.front().reset(std::exchange(self_->queued_buf, nullptr));
  if (flow != GST_FLOW_OK) inputs_.clear();
  return flow;
}

GstFlowReturn Element::generate_output(GstBuffer** output) {
  std::vector<BufferPtr> inputs = std::exchange(inputs_, {});
  if (inputs.empty()) return GST_FLOW_OK;
  GstBuffer* first = inputs.front().get();

  const bool reusable = treatment_ == Treatment::None ||
                        (treatment_ == Treatment::InPlace && gst_buffer_is_writable(first) &&
                         gst_buffer_is_all_memory_writable(first));
  if (reusable && may_forward(first)) {
    if (treatment_ == Treatment::InPlace) render({}, first);
    *output = inputs.front().release();
    return GST_FLOW_OK;
  }

  BufferPtr result;
  if (const GstFlowReturn flow = acquire_output(result); flow != GST_FLOW_OK) return flow;
  render(inputs, result.get());
  const Geometry geometry = treatment_ == Treatment::None ? Geometry::Kept : filter_->geometry();
  move_metadata(inputs, result.get(), {filter_->in, filter_->out, geometry, boxes_});
  filter_->stamp(inputs, result.get());
  *output = result.release();
  return GST_FLOW_OK;
}

GstFlowReturn Element::acquire_output(BufferPtr& output) {
  const PoolPtr pool(gst_base_transform_get_buffer_pool(self_));
  if (!pool) return GST_FLOW_NOT_NEGOTIATED;
  GstBuffer* buffer = nullptr;
  const bool active =
      gst_buffer_pool_is_active(pool.get()) || gst_buffer_pool_set_active(pool.get(), TRUE);
  const GstFlowReturn flow =
      active ? gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr) : GST_FLOW_ERROR;
  if (flow == GST_FLOW_ERROR) {
    const std::scoped_lock lock(mutex_);
    throw_no_memory(*backend_, filter_->out);
  }
  output.reset(buffer);
  return flow;
}

// Without inputs, in place.
void Element::render(std::span<const BufferPtr> inputs, GstBuffer* output) {
  const std::scoped_lock lock(mutex_);
  const Video& in = filter_->in;
  std::vector<View> views;
  const int per_buffer = filter_->views_per_buffer();
  for (const BufferPtr& buffer : inputs) {
    for (int i = 0; i < per_buffer; ++i) views.push_back({buffer.get(), &in, i, per_buffer});
  }
  const bool interlaced = in.is_interlaced(inputs.empty() ? output : inputs.front().get());
  const auto work = [this, interlaced](Device& device, std::span<const Frame> from,
                                       const Frame& to) {
    if (treatment_ == Treatment::None) return copy_frame(device, from.front(), to);
    filter_->process({device, from, to, interlaced, boxes_});
  };
  backend_->run(views, {output, &filter_->out}, {work, filter_->is_sparing()});
  forget_device_failure(GST_ELEMENT_CAST(self_));
  log_steps(backend_->steps());
}

// Only when they change, so that the log of a long run stays short.
void Element::log_steps(std::span<const std::string_view> steps) {
  if (gst_debug_category_get_threshold(cudafx_debug) < GST_LEVEL_INFO) return;
  std::string text;
  for (const std::string_view step : steps) text += concat(text.empty() ? "" : ", ", step);
  if (std::exchange(logged_steps_, text) != text) GST_INFO_OBJECT(self_, "steps: %s", text.c_str());
}

// Events and queries.

void Element::interrupt(Filter::Break cause) {
  const std::scoped_lock lock(mutex_);
  backend_->drain();
  backend_->use_device([&](Device&) { filter_->interrupt(cause); });
}

bool Element::sink_event(MiniObjectPtr<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (GST_EVENT_IS_SERIALIZED(event.get()) && !has_started()) return false;
  if (type == GST_EVENT_CAPS) latch_settings();
  if (type == GST_EVENT_FLUSH_STOP) {
    forget_device_failure(GST_ELEMENT_CAST(self_));
    interrupt(Filter::Break::Flush);
  }
  if (type == GST_EVENT_EOS) interrupt(Filter::Break::End);
  return parent_->sink_event(self_, event.release());
}

bool Element::src_event(MiniObjectPtr<GstEvent> event) {
  Point point;
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_NAVIGATION &&
      gst_navigation_event_get_coordinates(event.get(), &point.x, &point.y)) {
    const std::scoped_lock lock(mutex_);
    if (backend_ && filter_->in.format != nullptr) {
      backend_->use_device([&](Device& device) { point = filter_->source_of(device, point); });
      event.reset(gst_event_make_writable(event.release()));
      gst_navigation_event_set_coordinates(event.get(), point.x, point.y);
    }
  }
  return parent_->src_event(self_, event.release());
}

bool Element::query(GstPadDirection direction, GstQuery* query) {
  const GstQueryType type = GST_QUERY_TYPE(query);
  if (type == GST_QUERY_CONTEXT) {
    const std::shared_ptr<Backend> backend = [this] {
      const ObjectLock lock(self_);
      return backend_;
    }();
    if (backend && backend->answer(query)) return true;
  }
  // Both mean that upstream wants its buffers back.
  if (direction == GST_PAD_SINK && (type == GST_QUERY_DRAIN || type == GST_QUERY_ALLOCATION)) {
    const std::scoped_lock lock(mutex_);
    if (backend_) backend_->drain();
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
