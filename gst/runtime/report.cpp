#include "runtime/report.h"

GST_DEBUG_CATEGORY(cudafx_debug);

namespace cudafx::gst {

constexpr const char* kDeviceFailed = "cudafx-device-failed";

void post_error(GstElement* element, const std::exception& failure) noexcept {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    GST_ELEMENT_ERROR(element, RESOURCE, FAILED, ("there is not enough memory"), (nullptr));
  } else if (error == nullptr) {
    GST_ELEMENT_ERROR(element, CORE, FAILED, ("%s", failure.what()), (nullptr));
  } else if (error->cause() == Cause::Input) {
    GST_ELEMENT_ERROR(element, STREAM, FORMAT, ("%s", failure.what()), (nullptr));
  } else if (error->cause() == Cause::Settings) {
    GST_ELEMENT_ERROR(element, LIBRARY, SETTINGS, ("%s", failure.what()), (nullptr));
  } else if (g_object_replace_data(G_OBJECT(element), kDeviceFailed, nullptr, element, nullptr,
                                   nullptr)) {
    GST_ELEMENT_ERROR(element, RESOURCE, FAILED, ("%s", failure.what()), (nullptr));
  } else {
    GST_WARNING_OBJECT(element, "after the first failure: %s", failure.what());
  }
}

void forget_device_failure(GstElement* element) {
  g_object_set_data(G_OBJECT(element), kDeviceFailed, nullptr);
}

void post_warning(GstElement* element, const std::string& text) {
  GST_ELEMENT_WARNING(element, STREAM, FAILED, ("%s", text.c_str()), (nullptr));
}

void post_info(GstElement* element, const std::string& text) {
  GST_ELEMENT_INFO(element, RESOURCE, NOT_FOUND, ("%s", text.c_str()), (nullptr));
}

}  // namespace cudafx::gst
