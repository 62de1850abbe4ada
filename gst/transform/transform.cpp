// The GObject side of the base class: its types and properties, and the virtual functions, which
// forward to an Element and turn its exceptions into bus errors.

#include "transform/transform.h"

#include "transform/element.h"

namespace cudafx::gst {
namespace {

struct GstCudaFxTransform {
  GstBaseTransform parent;
  Element* element;
};

struct GstCudaFxTransformClass {
  GstBaseTransformClass parent;
  const ElementDescription* description;
};

GstElementClass* parent_class = nullptr;

Element& element_of(void* instance) {
  return *static_cast<GstCudaFxTransform*>(instance)->element;
}

// Turns a method of Element into a virtual function that returns whether it succeeded.
template <auto kMethod, class... Args>
gboolean guarded(GstBaseTransform* self, Args... args) {
  return guard(self, [&] { return (element_of(self).*kMethod)(args...); });
}

// Guards work that returns caps. A failure gives empty caps.
GstCaps* guard_caps(GstBaseTransform* self, const std::function<CapsPtr(Negotiator&)>& work) {
  CapsPtr caps;
  const bool succeeded = guard(self, [&] { caps = work(element_of(self).negotiator()); });
  return succeeded ? caps.release() : gst_caps_new_empty();
}

void install_callbacks(GstBaseTransformClass* klass) {
  klass->start = guarded<&Element::start>;
  klass->stop = guarded<&Element::stop>;
  klass->set_caps = guarded<&Element::set_caps>;
  klass->sink_event = guarded<&Element::sink_event>;
  klass->src_event = guarded<&Element::src_event>;
  klass->query = guarded<&Element::query>;
  klass->transform_caps = [](auto* self, GstPadDirection from, GstCaps* caps, GstCaps* filter) {
    return guard_caps(self, [&](Negotiator& n) { return n.transform_caps(from, caps, filter); });
  };
  klass->fixate_caps = [](auto* self, GstPadDirection, GstCaps* input, GstCaps* allowed) {
    const CapsPtr owned(allowed);
    const bool counts_buffers = element_of(self).rate_counts_buffers();
    return guard_caps(self, [&](Negotiator& n) { return n.fixate_caps(input, allowed, counts_buffers); });
  };
  klass->decide_allocation = [](auto* self, GstQuery* query) -> gboolean {
    return guard(self, [&] { element_of(self).negotiator().decide_allocation(query); });
  };
  klass->propose_allocation = [](auto* self, GstQuery* decided, GstQuery* query) -> gboolean {
    Negotiator& negotiator = element_of(self).negotiator();
    return guard(self, [&] { return negotiator.propose_allocation(decided, query); });
  };
  klass->submit_input_buffer = [](auto* self, gboolean /*is_discont*/, GstBuffer* in) {
    return guard_flow(self, [&] { return element_of(self).submit_input_buffer(BufferPtr(in)); });
  };
  klass->generate_output = [](auto* self, GstBuffer** output) {
    return guard_flow(self, [&] { return element_of(self).generate_output(output); });
  };
  // This is never called, but without it GstBaseTransform would treat the element as a passthrough.
  klass->transform = [](auto*, GstBuffer*, GstBuffer*) { return GST_FLOW_NOT_SUPPORTED; };
}

void init_base_class(gpointer klass, gpointer /*data*/) {
  parent_class = GST_ELEMENT_CLASS(g_type_class_peek_parent(klass));
  install_properties(G_OBJECT_CLASS(klass), ElementBackend::properties(), [](GObject* self) -> PropertyOwner& { return element_of(self).backend(); });
  install_callbacks(GST_BASE_TRANSFORM_CLASS(klass));
  GST_ELEMENT_CLASS(klass)->set_context = [](GstElement* self, GstContext* context) {
    offer_cuda_context(self, context);
    parent_class->set_context(self, context);
  };
  GST_ELEMENT_CLASS(klass)->change_state = [](GstElement* self, GstStateChange change) {
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY) element_of(self).backend().cancelled() = true;
    return parent_class->change_state(self, change);
  };
  G_OBJECT_CLASS(klass)->finalize = [](GObject* self) {
    delete &element_of(self);
    G_OBJECT_CLASS(parent_class)->finalize(self);
  };
}

void add_pad_template(GstElementClass* klass, const char* name, GstPadDirection direction,
                      FormatList formats, bool with_overlays) {
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                  template_caps(formats, with_overlays).get()));
}

void init_element_class(gpointer untyped, gpointer data) {
  auto* klass = static_cast<GstCudaFxTransformClass*>(untyped);
  const auto& description = *static_cast<const ElementDescription*>(data);
  klass->description = &description;
  if (description.properties != nullptr) {
  install_properties(G_OBJECT_CLASS(klass), description.properties(), [](GObject* self) -> PropertyOwner& { return element_of(self).settings(); });
  }

  GstElementClass* element_class = GST_ELEMENT_CLASS(klass);
  gst_element_class_set_static_metadata(element_class, description.long_name,
                                        description.classification, description.summary, kAuthor);
  add_pad_template(element_class, "sink", GST_PAD_SINK, description.sink_formats,
                   description.overlays != OverlayPolicy::BlendFirst);
  add_pad_template(element_class, "src", GST_PAD_SRC, description.source_formats,
                   description.overlays == OverlayPolicy::Forward);
}

void init_element(GTypeInstance* instance, gpointer klass) {
  auto* self = reinterpret_cast<GstCudaFxTransform*>(instance);
  const ElementDescription& description =
      *static_cast<GstCudaFxTransformClass*>(klass)->description;
  self->element =
      new Element(&self->parent, description.create(), description.overlays);
}

GType derive(GType parent, const char* name, GClassInitFunc init_class, gconstpointer data,
             GInstanceInitFunc init_instance, GTypeFlags flags) {
  GTypeInfo info{};
  info.class_size = sizeof(GstCudaFxTransformClass);
  info.class_init = init_class;
  info.class_data = data;
  info.instance_size = sizeof(GstCudaFxTransform);
  info.instance_init = init_instance;
  return g_type_register_static(parent, name, &info, flags);
}

}  // namespace

bool register_transform(GstPlugin* plugin, const ElementDescription& description) {
  static const GType base = derive(GST_TYPE_BASE_TRANSFORM, "GstCudaFxTransform", init_base_class,
                                   nullptr, nullptr, G_TYPE_FLAG_ABSTRACT);
  const GType type = derive(base, description.type_name, init_element_class, &description,
                            init_element, G_TYPE_FLAG_FINAL);
  const GInterfaceInfo no_methods{};
  if (description.interface != nullptr)
    g_type_add_interface_static(type, description.interface(), &no_methods);
  return gst_element_register(plugin, description.name, GST_RANK_NONE, type);
}

}  // namespace cudafx::gst
