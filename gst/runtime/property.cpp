#include "runtime/property.h"

#include <span>

#include "runtime/report.h"

namespace cudafx::gst {

// Each GParamSpec carries its own accessors, so all classes share one pair of functions, and the
// numeric ids of the properties are not used.
void install_properties(GObjectClass* klass, std::vector<Property> properties, FindOwner owner_of) {
  using Binding = std::pair<Property, FindOwner>;
  static const GQuark key = g_quark_from_static_string("cudafx-property");
  klass->set_property = [](GObject* object, guint, const GValue* value, GParamSpec* spec) {
    const auto& binding = *static_cast<Binding*>(g_param_spec_get_qdata(spec, key));
    guard(object, [&] { binding.first.set(binding.second(object), value); });
  };
  klass->get_property = [](GObject* object, guint, GValue* value, GParamSpec* spec) {
    const auto& binding = *static_cast<Binding*>(g_param_spec_get_qdata(spec, key));
    guard(object, [&] { binding.first.get(binding.second(object), value); });
  };
  for (Property& property : properties) {
    GParamSpec* spec = property.spec;
    // The class of a static type is never freed, and so neither is this.
    g_param_spec_set_qdata(spec, key, new Binding(std::move(property), owner_of));
    g_object_class_install_property(klass, 1, spec);
  }
}

GType enum_type(const char* name, std::vector<GEnumValue> values) {
  if (const GType known = g_type_from_name(name)) return known;
  values.push_back({});
  // The type system keeps a pointer to the table forever.
  return g_enum_register_static(
      name, static_cast<GEnumValue*>(g_memdup2(values.data(), std::span(values).size_bytes())));
}

}  // namespace cudafx::gst
