#include "support/rig.h"

namespace cudafx::test {

CapsPtr parse_caps(const std::string& text, bool in_cuda_memory) {
  CapsPtr caps(gst_caps_from_string(text.c_str()));
  check(caps != nullptr, "bad caps: ", text);
  if (in_cuda_memory)
    gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string("memory:CUDAMemory"));
  return caps;
}

bool is_cuda(const GstCaps* caps) {
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory");
}

void answer_allocation(GstPad* sink, Route& answers) {
  gst_pad_add_probe(
      sink, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) {
        GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
        if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
        Route& route = *static_cast<Route*>(data);
        ++route.allocation_queries;
        if (!route.downstream_has_pool) return GST_PAD_PROBE_HANDLED;
        GstCaps* caps = nullptr;
        gst_query_parse_allocation(query, &caps, nullptr);
        gst_query_add_allocation_pool(
            query,
            new_guarded_pool(route.padding, is_cuda(caps) ? shared_gpu_context() : nullptr,
                             route.pinned)
                .get(),
            0, 0, 0);
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
        return GST_PAD_PROBE_HANDLED;
      },
      &answers, nullptr);
}

Rig::Rig(const std::string& description, Route route) : route_(std::move(route)) {
  const ObjectPtr<GstElement> element = parse_launch(description);
  if (description.find("backend=") == std::string::npos)
    set_properties(element.get(), concat("backend=", backend_name()));
  gst_element_set_bus(element.get(), messages_.bus());
  if (on_gpu()) gst_element_set_context(element.get(), shared_gpu_context());
  harness_ = gst_harness_new_with_element(element.get(), "sink", "src");
  answer_allocation(harness_->sinkpad, route_);
  ask_for(route_.out_fields);
  check_equal(property_of(element.get(), "active-backend"), backend_name());
}

Rig::~Rig() {
  gst_harness_teardown(harness_);
}

void Rig::ask_for(const std::string& out_fields) {
  const std::string text = concat("video/x-raw", out_fields.empty() ? "" : ",", out_fields);
  CapsPtr caps = parse_caps(text, false);
  if (on_gpu() && route_.cuda_out) gst_caps_append(caps.get(), parse_caps(text, true).release());
  gst_harness_set_sink_caps(harness_, caps.release());
}

void Rig::reroute(Route route) {
  route.allocation_queries = route_.allocation_queries;
  route_ = std::move(route);
  ask_for(route_.out_fields);
}

BufferPtr Rig::buffer_for(const Picture& picture) {
  const std::string text = picture.caps(route_.in_fields);
  const ObjectPtr<GstPad> pad(gst_element_get_static_pad(element(), "sink"));
  const CapsPtr possible(gst_pad_get_pad_template_caps(pad.get()));
  const bool cuda = on_gpu() && route_.cuda_in &&
                    gst_caps_can_intersect(possible.get(), parse_caps(text, true).get());
  if (std::exchange(in_caps_, text) != text) {
    gst_pad_push_event(harness_->srcpad, gst_event_new_caps(parse_caps(text, cuda).get()));
    if (frames_ == 0) start_segment();
  }
  BufferPtr buffer = new_guarded_buffer(picture, route_.padding,
                                        cuda ? shared_gpu_context() : nullptr, route_.pinned);
  picture.write(buffer.get());
  buffer->pts = frames_ * GST_SECOND / 30;
  buffer->duration = ++frames_ * GST_SECOND / 30 - buffer->pts;
  return buffer;
}

void Rig::start_segment() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness_, gst_event_new_segment(&segment));
}

GstFlowReturn Rig::push(BufferPtr buffer) {
  return gst_harness_push(harness_, buffer.release());
}

BufferPtr Rig::pull() {
  BufferPtr buffer(gst_harness_try_pull(harness_));
  check(buffer != nullptr, "nothing came out: ", shown(messages_.take(GST_MESSAGE_ERROR)));
  check_guards(buffer.get(), read(buffer));
  const CapsPtr caps(gst_pad_get_current_caps(harness_->sinkpad));
  check(!is_cuda(caps.get()) || is_in_cuda_memory(buffer.get()), "CUDA caps, but system memory");
  return buffer;
}

Picture Rig::read(const BufferPtr& buffer) const {
  return Picture::read(buffer.get(), CapsPtr(gst_pad_get_current_caps(harness_->sinkpad)).get());
}

int Rig::outputs_waiting() const {
  return static_cast<int>(gst_harness_buffers_in_queue(harness_));
}

BufferPtr Rig::process(BufferPtr buffer) {
  const GstFlowReturn flow = push(std::move(buffer));
  if (flow != GST_FLOW_OK)
    check(false, gst_flow_get_name(flow), ": ", shown(messages_.take(GST_MESSAGE_ERROR)));
  return pull();
}

Picture Rig::process(const Picture& picture) {
  return read(process(buffer_for(picture)));
}

std::string Rig::refusal(BufferPtr buffer) {
  check(push(std::move(buffer)) != GST_FLOW_OK && outputs_waiting() == 0, "the frame was taken");
  const std::vector<std::string> errors = messages_.take(GST_MESSAGE_ERROR);
  check(errors.size() == 1, "expected one error, got ", errors.size(), ": ", shown(errors));
  return errors.front();
}

void Rig::set(const char* property, const std::string& value) {
  gst_util_set_object_arg(G_OBJECT(element()), property, value.c_str());
}

void Rig::set_all(const std::string& settings) {
  set_properties(element(), settings);
}

void Rig::flush() {
  gst_harness_push_event(harness_, gst_event_new_flush_start());
  gst_harness_push_event(harness_, gst_event_new_flush_stop(TRUE));
  start_segment();
}

void Rig::restart() {
  in_caps_.clear();
  frames_ = 0;
}

void Rig::play_backwards() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.rate = -1;
  segment.stop = 60 * GST_SECOND;
  gst_harness_push_event(harness_, gst_event_new_segment(&segment));
}

std::string Rig::output_field(const char* name) const {
  return field_of(CapsPtr(gst_pad_get_current_caps(harness_->sinkpad)).get(), name);
}

std::string Rig::source_of(double x, double y) {
  gst_harness_push_upstream_event(
      harness_, gst_navigation_event_new_mouse_move(x, y, GST_NAVIGATION_MODIFIER_NONE));
  while (const MiniObjectPtr<GstEvent> event{gst_harness_try_pull_upstream_event(harness_)}) {
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_NAVIGATION &&
        gst_navigation_event_get_coordinates(event.get(), &x, &y))
      return concat(x, ',', y);
  }
  return "no event";
}

void check_element(const std::string& description, const Picture& picture,
                   const Reference& reference, Route route, std::source_location where) {
  in_context(concat(description, " on ", picture.caps(route.in_fields), " to ", route.out_fields),
             [&] {
               route.padding = Padding::Aligned;
               const Picture aligned = process(description, picture, route, where);
               check_matches(aligned, reference, 1, where);
               route.padding = Padding::Awkward;
               check({process(description, picture, route, where) == aligned, where},
                     "awkward strides change the result");
             });
}

void check_reformat(const Picture& in, const Reformatting& job, std::source_location where) {
  check_element(job.element(in), in, reformatted(in, job), {job.in_fields(in), job.out_fields()},
                where);
}

GstVideoRegionOfInterestMeta* add_box(const BufferPtr& buffer, const Rect& box, const char* label) {
  return gst_buffer_add_video_region_of_interest_meta(buffer.get(), label, box.x, box.y, box.width,
                                                      box.height);
}

std::vector<std::string> boxes_of(const BufferPtr& buffer) {
  std::vector<std::string> boxes;
  gpointer state = nullptr;
  while (const GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer.get(), &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto* box = reinterpret_cast<const GstVideoRegionOfInterestMeta*>(meta);
    boxes.push_back(concat(box->x, ',', box->y, ',', box->w, ',', box->h));
  }
  return boxes;
}

}  // namespace cudafx::test
