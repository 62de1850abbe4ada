#pragma once

#include <gst/pbutils/pbutils.h>

#include "core/error.h"
#include "runtime/handles.h"

namespace cudafx::apply {

using gst::CapsPtr;
using gst::ObjectPtr;

template <class T>
using GObjectPtr = std::unique_ptr<T, gst::Releaser<g_object_unref>>;

using FeatureList = std::unique_ptr<GList, gst::Releaser<gst_plugin_feature_list_free>>;

// Takes over the error.
inline std::string take_message(GError* error) {
  const std::unique_ptr<GError, gst::Releaser<g_error_free>> owned(error);
  return error != nullptr ? error->message : "";
}

inline GstPad* first_pad(GList* pads) {
  return pads != nullptr ? GST_PAD(pads->data) : nullptr;
}

inline CapsPtr caps_of(const std::string& text) {
  return CapsPtr(gst_caps_from_string(text.c_str()));
}

}  // namespace cudafx::apply
