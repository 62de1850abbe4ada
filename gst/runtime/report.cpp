#include "runtime/report.h"

#include <utility>

#include "core/error.h"

GST_DEBUG_CATEGORY(cudafx_debug);

namespace cudafx::gst {
namespace {

GQuark device_failed() {
  static const GQuark quark = g_quark_from_static_string("cudafx-device-failed");
  return quark;
}

}  // namespace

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
  } else if (g_object_replace_qdata(G_OBJECT(element), device_failed(), nullptr, element, nullptr,
                                    nullptr)) {
    GST_ELEMENT_ERROR(element, RESOURCE, FAILED, ("%s", failure.what()), (nullptr));
  } else {
    GST_WARNING_OBJECT(element, "after the first failure: %s", failure.what());
  }
}

void forget_device_failure(GstElement* element) {
  g_object_set_qdata(G_OBJECT(element), device_failed(), nullptr);
}

void post_warning(GstElement* element, const std::string& text) {
  GST_ELEMENT_WARNING(element, STREAM, FAILED, ("%s", text.c_str()), (nullptr));
}

void StepLog::write(GstElement* element, std::span<const std::string_view> steps) {
  if (gst_debug_category_get_threshold(cudafx_debug) < GST_LEVEL_INFO) return;
  std::string text;
  for (const std::string_view step : steps) text += concat(text.empty() ? "" : ", ", step);
  if (std::exchange(last_, text) != text) GST_INFO_OBJECT(element, "steps: %s", text.c_str());
}

void post_info(GstElement* element, const std::string& text) {
  GST_ELEMENT_INFO(element, RESOURCE, NOT_FOUND, ("%s", text.c_str()), (nullptr));
}

}  // namespace cudafx::gst
