// The debug category, and the one place where exceptions become bus errors.
#pragma once

#include <gst/gst.h>

#include <exception>
#include <span>
#include <string>

#include "core/error.h"

GST_DEBUG_CATEGORY_EXTERN(cudafx_debug);
#define GST_CAT_DEFAULT cudafx_debug

namespace cudafx::gst {

// A device that has failed fails every call on the way down too. Only its first failure is posted,
// until that is forgotten for a fresh try.
void post_error(GstElement* element, const std::exception& failure) noexcept;
void forget_device_failure(GstElement* element);

void post_warning(GstElement* element, const std::string& text);
void post_info(GstElement* element, const std::string& text);

// Logs a frame's steps, but only when they change, so that the log of a long run stays short.
class StepLog {
 public:
  void write(GstElement* element, std::span<const std::string_view> steps);

 private:
  std::string last_;
};

// The body of every callback from C: returns what `work` does, or `failed` if that throws.
template <class Result, class Work>
Result guard(void* element, Result failed, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& failure) {
    post_error(GST_ELEMENT_CAST(element), failure);
    return failed;
  }
}

// The same for work without a result. Returns whether it succeeded.
template <class Work>
bool guard(void* element, const Work& work) noexcept {
  return guard(element, false, [&] {
    work();
    return true;
  });
}

// The same for work on frames, which may also be cancelled.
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
