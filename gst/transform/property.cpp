#include "transform/property.h"

namespace cudafx::gst {

GType enum_type(const char* name, std::vector<GEnumValue> values) {
  if (const GType known = g_type_from_name(name)) return known;
  values.push_back({});
  // The type system keeps the table for good.
  return g_enum_register_static(
      name, static_cast<GEnumValue*>(g_memdup2(values.data(), std::span(values).size_bytes())));
}

}  // namespace cudafx::gst
