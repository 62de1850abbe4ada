// GstCudaFxTransform, the GstBaseTransform behind all but the aggregators.
#pragma once

#include "runtime/property.h"
#include "transform/negotiation.h"

namespace cudafx::gst {

inline constexpr const char* kAuthor = "The cudafx contributors";

struct ElementDescription {
  const char* name;
  const char* type_name;
  const char* long_name;
  const char* classification;
  const char* summary;
  FormatList sink_formats;
  FormatList source_formats;
  Overlays overlays = Overlays::Passed;
  GType (*interface)() = nullptr;  // one that is only properties
  std::vector<Property> (*properties)();
  std::unique_ptr<Filter> (*create)();
};

template <class T>
std::unique_ptr<Filter> create_filter() {
  return std::make_unique<T>();
}

// Derives a type from the base class. `description` must last as long as the process.
bool register_transform(GstPlugin* plugin, const ElementDescription& description);

}  // namespace cudafx::gst
