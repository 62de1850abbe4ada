// The debug category, and the one place where exceptions become bus errors.
#pragma once

#include <gst/gst.h>

#include <exception>
#include <string>

#include "core/error.h"

GST_DEBUG_CATEGORY_EXTERN(cudafx_debug);
#define GST_CAT_DEFAULT cudafx_debug

namespace cudafx::gst {

// Posts an exception as a bus error. A device that has failed also fails every call during
// shutdown, so only its first failure is posted, until forget_device_failure() is called.
void post_error(GstElement* element, const std::exception& failure) noexcept;
void forget_device_failure(GstElement* element);

void post_warning(GstElement* element, const std::string& text);
void post_info(GstElement* element, const std::string& text);

// Every callback from C wraps its body in this. It returns the result of `work`, or posts the error
// and returns `failed` if `work` throws.
template <class Result, class Work>
Result guard(void* element, Result failed, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& failure) {
    post_error(GST_ELEMENT_CAST(element), failure);
    return failed;
  }
}

// Guards work that returns nothing or its own success, and returns whether it succeeded.
template <class Work>
bool guard(void* element, const Work& work) noexcept {
  return guard(element, false, [&]() -> bool {
    if constexpr (!std::is_void_v<decltype(work())>) return work();
    work();
    return true;
  });
}

// Guards work on a frame. Cancellation is no error, and returns GST_FLOW_FLUSHING.
template <class Work>
GstFlowReturn guard_flow(void* element, const Work& work) noexcept {
  return guard(element, GST_FLOW_ERROR, [&] {
    try {
      return work();
    } catch (const Cancelled&) {
      return GST_FLOW_FLUSHING;
    }
  });
}

}  // namespace cudafx::gst
