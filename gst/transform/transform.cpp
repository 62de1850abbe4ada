// The GObject side of the base class: its types and properties, and the virtual functions, which
// forward to an Element and turn its exceptions into bus errors.

#include "transform/transform.h"

#include "core/error.h"
#include "runtime/report.h"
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
  const std::vector<Property>* properties;
};

GstBaseTransformClass* parent_class = nullptr;

Element& element_of(void* instance) {
  return *static_cast<GstCudaFxTransform*>(instance)->element;
}

const Property& filter_property(GObject* object, guint id) {
  return reinterpret_cast<GstCudaFxTransformClass*>(G_OBJECT_GET_CLASS(object))
      ->properties->at(id - 1);
}

void install_common_properties(GObjectClass* klass) {
  klass->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec* spec) {
    guard(self, [&] { element_of(self).backend_selector().set_property(id, value, spec); });
  };
  klass->get_property = [](GObject* self, guint id, GValue* value, GParamSpec* /*spec*/) {
    element_of(self).backend_selector().get_property(id, value);
  };
  BackendSelector::install_properties(klass);
}

void install_callbacks(GstBaseTransformClass* klass) {
  klass->start = [](GstBaseTransform* self) -> gboolean {
    return guard(self, [&] { element_of(self).start(); });
  };
  klass->stop = [](GstBaseTransform* self) -> gboolean {
    return guard(self, [&] { element_of(self).stop(); });
  };
  klass->transform_caps = [](GstBaseTransform* self, GstPadDirection direction, GstCaps* caps,
                             GstCaps* filter) {
    GstCaps* result = guard<GstCaps*>(self, nullptr, [&] {
      return element_of(self).transform_caps(direction, caps, filter).release();
    });
    return result != nullptr ? result : gst_caps_new_empty();
  };
  klass->fixate_caps = [](GstBaseTransform* self, GstPadDirection /*direction*/, GstCaps* input,
                          GstCaps* allowed) {
    const CapsPtr owned(allowed);
    GstCaps* result = guard<GstCaps*>(
        self, nullptr, [&] { return element_of(self).fixate_caps(input, allowed).release(); });
    return result != nullptr ? result : gst_caps_new_empty();
  };
  klass->set_caps = [](GstBaseTransform* self, GstCaps* input, GstCaps* output) -> gboolean {
    return guard(self, [&] { element_of(self).set_caps(input, output); });
  };
  klass->decide_allocation = [](GstBaseTransform* self, GstQuery* query) -> gboolean {
    return guard(self, [&] { element_of(self).decide_allocation(query); });
  };
  klass->propose_allocation = [](GstBaseTransform* self, GstQuery* decided,
                                 GstQuery* query) -> gboolean {
    return guard(self, false, [&] { return element_of(self).propose_allocation(decided, query); });
  };
  klass->submit_input_buffer = [](GstBaseTransform* self, gboolean /*is_discont*/,
                                  GstBuffer* buffer) {
    return guard_flow(self,
                      [&] { return element_of(self).submit_input_buffer(BufferPtr(buffer)); });
  };
  klass->generate_output = [](GstBaseTransform* self, GstBuffer** output) {
    return guard_flow(self, [&] { return element_of(self).generate_output(output); });
  };
  // This is never called, but without it GstBaseTransform would treat the element as a passthrough.
  klass->transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) {
    return GST_FLOW_NOT_SUPPORTED;
  };
  klass->sink_event = [](GstBaseTransform* self, GstEvent* event) -> gboolean {
    return guard(self, false,
                 [&] { return element_of(self).sink_event(MiniObjectPtr<GstEvent>(event)); });
  };
  klass->src_event = [](GstBaseTransform* self, GstEvent* event) -> gboolean {
    return guard(self, false,
                 [&] { return element_of(self).src_event(MiniObjectPtr<GstEvent>(event)); });
  };
  klass->query = [](GstBaseTransform* self, GstPadDirection direction,
                    GstQuery* query) -> gboolean {
    return guard(self, false, [&] { return element_of(self).query(direction, query); });
  };
}

void init_base_class(gpointer klass, gpointer /*data*/) {
  parent_class = GST_BASE_TRANSFORM_CLASS(g_type_class_peek_parent(klass));
  install_common_properties(G_OBJECT_CLASS(klass));
  install_callbacks(GST_BASE_TRANSFORM_CLASS(klass));
  GST_ELEMENT_CLASS(klass)->set_context = [](GstElement* self, GstContext* context) {
    offer_cuda_context(self, context);
    GST_ELEMENT_CLASS(parent_class)->set_context(self, context);
  };
  GST_ELEMENT_CLASS(klass)->change_state = [](GstElement* self, GstStateChange change) {
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY) element_of(self).cancel();
    return GST_ELEMENT_CLASS(parent_class)->change_state(self, change);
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
  klass->properties =
      new std::vector(description.properties());  // a static type's class is never freed

  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = [](GObject* self, guint id, const GValue* value,
                                  GParamSpec* /*spec*/) {
    guard(self, [&] { filter_property(self, id).set(element_of(self).settings(), value); });
  };
  object_class->get_property = [](GObject* self, guint id, GValue* value, GParamSpec* /*spec*/) {
    guard(self, [&] { filter_property(self, id).get(element_of(self).settings(), value); });
  };
  install_properties(object_class, *klass->properties, 1);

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
      new Element(&self->parent, parent_class, description.create(), description.overlays);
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
