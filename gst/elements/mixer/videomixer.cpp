// The GObject side of cudavideomixer.

#include "elements/elements.h"
#include "elements/mixer/mixer.h"
#include "runtime/request_pads.h"

struct GstCudaFxVideoMixer {
  GstVideoAggregator parent;
  cudafx::gst::Mixer* mixer;
};

using GstCudaFxVideoMixerClass = GstVideoAggregatorClass;

static void init_child_proxy(GstChildProxyInterface* proxy) {
  proxy->get_children_count = [](GstChildProxy* self) -> guint {
    return cudafx::gst::locked_copy(self, GST_ELEMENT_CAST(self)->numsinkpads);
  };
  proxy->get_child_by_index = [](GstChildProxy* self, guint index) {
    const cudafx::gst::ObjectLock lock(self);
    gpointer pad = g_list_nth_data(GST_ELEMENT_CAST(self)->sinkpads, index);
    return static_cast<GObject*>(pad != nullptr ? gst_object_ref(pad) : nullptr);
  };
}

G_DEFINE_TYPE_WITH_CODE(GstCudaFxVideoMixer, gst_cudafx_video_mixer, GST_TYPE_VIDEO_AGGREGATOR,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_CHILD_PROXY, init_child_proxy))

namespace cudafx::gst {
namespace {

constexpr int kMaxInputs = 256;

Mixer& mixer_of(void* self) {
  return *static_cast<GstCudaFxVideoMixer*>(self)->mixer;
}

GstAggregatorClass* parent_class() {
  return GST_AGGREGATOR_CLASS(gst_cudafx_video_mixer_parent_class);
}

std::vector<Property> properties() {
  return {
      choice({"background", "Background", "What lies under all layers"}, &MixerSettings::background,
             "GstCudaFxBackground",
             {{Background::Checker, "checker", "Grey squares"},
              {Background::Black, "black", "Black"},
              {Background::White, "white", "White"},
              {Background::Transparent, "transparent", "Nothing, or black if there is no alpha"}}),
      choice({"layout", "Layout", "What places the layers", Affects::Caps}, &MixerSettings::layout,
             "GstCudaFxMixerLayout",
             {{MixerLayout::Manual, "manual", "Their pads' properties"},
              {MixerLayout::Grid, "grid", "A cell for each pad, in the order of their numbers"}}),
      number({"columns", "Columns",
              "Columns of the grid; 0 is the square root of the count, rounded up"},
             &MixerSettings::columns, 0, kMaxInputs),
      toggle({"ignore-inactive-pads", "Ignore inactive pads",
              "When live, don't wait for pads that have never had a buffer"},
             &MixerSettings::ignore_inactive_pads),
      toggle({"zero-size-is-unscaled", "Zero size is unscaled",
              "Whether a pad's width or height of 0 is the input's, rather than an empty layer"},
             &MixerSettings::zero_size_is_unscaled),
  };
}

bool sink_query(GstAggregator* self, GstAggregatorPad* pad, GstQuery* query) {
  Mixer& mixer = mixer_of(self);
  const GstQueryType type = GST_QUERY_TYPE(query);
  GstCaps* asked = nullptr;
  if (type == GST_QUERY_CAPS) {
    gst_query_parse_caps(query, &asked);
    gst_query_set_caps_result(query, mixer.caps_to_offer(GST_PAD_CAST(pad), asked).get());
    return true;
  }
  // Caps with other interlacing are accepted here, so that the caps event can refuse them with a
  // reason.
  if (type == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps(query, &asked);
    gst_query_set_accept_caps_result(
        query, gst_caps_is_subset(asked, mixer.sink_caps(GST_PAD_CAST(pad)).get()));
    return true;
  }
  // Both queries mean that upstream wants its buffers back.
  if (type == GST_QUERY_DRAIN || type == GST_QUERY_ALLOCATION) mixer.backend()->drain();
  return mixer.backend().answer_context(query) || parent_class()->sink_query(self, pad, query);
}

bool sink_event(GstAggregator* self, GstAggregatorPad* pad, EventPtr event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS) mixer_of(self).backend()->drain();
  MixerInput& input = MixerInput::of(pad);
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_STOP) input.flush();
  if (starts_stream(event.get())) input.start_stream();
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_CAPS)
    return parent_class()->sink_event(self, pad, event.release());
  const CapsPtr whole = input.announce_caps(caps_of(event.get()));
  const auto send = [&] {
    return parent_class()->sink_event(self, pad, gst_event_new_caps(whole.get()));
  };
  // The base class keeps caps that were waiting for their first frame even across a stop, and would
  // apply them to the next stream. Only a second caps event replaces them.
  if (send() && (!input.take_stale_caps() || send())) return true;
  throw Error(Cause::Input, GST_OBJECT_NAME(pad),
              " differs from the mix in its interlace-mode; deinterlace the inputs first");
}

bool src_event(GstAggregator* self, EventPtr event) {
  const std::optional<Point> pointer = pointer_of(event.get());
  if (!pointer) return parent_class()->src_event(self, event.release());
  mixer_of(self).navigate(std::move(event), *pointer);
  return true;  // As in compositor, the event counts as handled even if no input takes it.
}

// If a buffer has no timestamp, the base class fails without saying why. This finds that cause.
void require_timestamps(GstAggregator* self) {
  for (const PadState& state : MixerInput::pad_states_of(GST_ELEMENT_CAST(self))) {
    const BufferPtr next(gst_aggregator_pad_peek_buffer(GST_AGGREGATOR_PAD(state.pad.get())));
    if (next && !GST_BUFFER_PTS_IS_VALID(next.get()))
      throw Error(Cause::Input, "a buffer on sink_", state.number, " has no timestamp");
  }
}

GstPad* request_pad(GstElement* self, GstPadTemplate* kind, const gchar* name,
                    const GstCaps* caps) {
  if (locked_copy(self, self->numsinkpads) >= kMaxInputs) {
    guard(self, [&] {
      post_warning(
          self, concat("input ", kMaxInputs + 1, " is refused: a mixer takes up to ", kMaxInputs));
    });
    return nullptr;
  }
  GstPad* pad = GST_ELEMENT_CLASS(parent_class())->request_new_pad(self, kind, name, caps);
  if (pad != nullptr)
    gst_child_proxy_child_added(GST_CHILD_PROXY(self), G_OBJECT(pad), GST_OBJECT_NAME(pad));
  return pad;
}

void install_callbacks(GstAggregatorClass* klass) {
  klass->start = [](GstAggregator* self) -> gboolean {
    return guard(self, [&] { mixer_of(self).start(); }) && parent_class()->start(self);
  };
  klass->stop = [](GstAggregator* self) -> gboolean {
    return parent_class()->stop(self) && guard(self, [&] { mixer_of(self).stop(); });
  };
  klass->sink_query = [](GstAggregator* self, GstAggregatorPad* pad, GstQuery* query) -> gboolean {
    return guard(self, [&] { return sink_query(self, pad, query); });
  };
  klass->src_query = [](GstAggregator* self, GstQuery* query) -> gboolean {
    return mixer_of(self).backend().answer_context(query) || parent_class()->src_query(self, query);
  };
  klass->sink_event = [](GstAggregator* self, GstAggregatorPad* pad, GstEvent* event) -> gboolean {
    return guard(self, [&] { return sink_event(self, pad, EventPtr(event)); });
  };
  klass->src_event = [](GstAggregator* self, GstEvent* event) -> gboolean {
    return guard(self, [&] { return src_event(self, EventPtr(event)); });
  };
  klass->clip = [](GstAggregator*, GstAggregatorPad* pad, GstBuffer* buffer) {
    MixerInput::of(pad).record(GST_VIDEO_AGGREGATOR_PAD(pad), buffer);
    return buffer;
  };
  klass->aggregate = [](GstAggregator* self, gboolean timed_out) {
    mixer_of(self).keep_position();
    const GstFlowReturn flow = parent_class()->aggregate(self, timed_out);
    if (flow == GST_FLOW_ERROR) guard(self, [&] { require_timestamps(self); });
    return flow;
  };
  klass->update_src_caps = [](GstAggregator* self, GstCaps* allowed, GstCaps** chosen) {
    return guard(self, [&] { *chosen = mixer_of(self).choose_caps(allowed).release(); })
               ? GST_FLOW_OK
               : GST_FLOW_NOT_NEGOTIATED;
  };
  klass->decide_allocation = [](GstAggregator* self, GstQuery* query) -> gboolean {
    return guard(self, [&] { mixer_of(self).decide_allocation(query); });
  };
  klass->propose_allocation = [](GstAggregator* self, GstAggregatorPad*, GstQuery*,
                                 GstQuery* query) -> gboolean {
    return guard(self, [&] { mixer_of(self).propose_allocation(query); });
  };
}

void init_class(GstVideoAggregatorClass* klass) {
  install_callbacks(GST_AGGREGATOR_CLASS(klass));
  klass->create_output_buffer = [](GstVideoAggregator* self, GstBuffer** output) {
    return guard(self, GST_FLOW_ERROR, [&] { return mixer_of(self).create_output_buffer(output); });
  };
  klass->aggregate_frames = [](GstVideoAggregator* self, GstBuffer* output) {
    return guard_flow(self, [&] { return mixer_of(self).aggregate_frames(output); });
  };

  GstElementClass* element_class = GST_ELEMENT_CLASS(klass);
  element_class->request_new_pad = request_pad;
  element_class->release_pad = [](GstElement* self, GstPad* pad) {
    gst_child_proxy_child_removed(GST_CHILD_PROXY(self), G_OBJECT(pad), GST_OBJECT_NAME(pad));
    GST_ELEMENT_CLASS(parent_class())->release_pad(self, pad);
  };
  element_class->set_context = [](GstElement* self, GstContext* context) {
    offer_cuda_context(self, context);
    GST_ELEMENT_CLASS(parent_class())->set_context(self, context);
  };
  element_class->change_state = [](GstElement* self, GstStateChange change) {
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY) mixer_of(self).backend().cancelled() = true;
    return GST_ELEMENT_CLASS(parent_class())->change_state(self, change);
  };
  gst_element_class_set_static_metadata(
      element_class, "Video mixer", "Filter/Editor/Video/Compositor",
      "Scales, converts and blends video streams into one", kAuthor);
  add_aggregator_pads(element_class, MixerInput::pad_type());

  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->notify = [](GObject* self, GParamSpec* spec) {
    if (std::string_view(spec->name) != "ignore-inactive-pads") return;
    gst_aggregator_set_ignore_inactive_pads(GST_AGGREGATOR(self),
                                            mixer_of(self).requested().ignore_inactive_pads);
  };
  object_class->finalize = [](GObject* self) {
    delete &mixer_of(self);
    G_OBJECT_CLASS(parent_class())->finalize(self);
  };
  install_properties(object_class, ElementBackend::properties(),
                     [](GObject* self) -> PropertyOwner& { return mixer_of(self).backend(); });
  install_properties(object_class, properties(),
                     [](GObject* self) -> PropertyOwner& { return mixer_of(self); });
}

// The base class flushes downstream before it waits for the current frame, so a probe on the source
// pad is the place to cancel that frame.
GstPadProbeReturn follow_flush(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer mixer) {
  const GstEventType type = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info));
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    static_cast<Mixer*>(mixer)->backend().cancelled() = type == GST_EVENT_FLUSH_START;
  return GST_PAD_PROBE_OK;
}

}  // namespace

bool register_video_mixer(GstPlugin* plugin) {
  return gst_element_register(plugin, "cudavideomixer", GST_RANK_NONE,
                              gst_cudafx_video_mixer_get_type());
}

}  // namespace cudafx::gst

static void gst_cudafx_video_mixer_class_init(GstCudaFxVideoMixerClass* klass) {
  cudafx::gst::init_class(klass);
}

static void gst_cudafx_video_mixer_init(GstCudaFxVideoMixer* self) {
  using namespace cudafx::gst;
  self->mixer = new Mixer(&self->parent.aggregator);
  gst_pad_add_probe(self->parent.aggregator.srcpad,
                    combine(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, GST_PAD_PROBE_TYPE_EVENT_FLUSH),
                    follow_flush, self->mixer, nullptr);
}
