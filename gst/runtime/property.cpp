#include "runtime/property.h"

#include <span>

namespace cudafx::gst {

void install_properties(GObjectClass* klass, const std::vector<Property>& properties,
                        guint first_id) {
  for (const Property& property : properties)
    g_object_class_install_property(klass, first_id++, property.spec);
}

GType enum_type(const char* name, std::vector<GEnumValue> values) {
  if (const GType known = g_type_from_name(name)) return known;
  values.push_back({});
  // The type system keeps a pointer to the table forever.
  return g_enum_register_static(
      name, static_cast<GEnumValue*>(g_memdup2(values.data(), std::span(values).size_bytes())));
}

}  // namespace cudafx::gst
