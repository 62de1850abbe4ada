// Caps in system memory and in CUDA memory.
#pragma once

#include <functional>
#include <span>

#include "runtime/handles.h"
#include "runtime/video.h"

namespace cudafx::gst {

inline constexpr const char* kOverlayFeature = GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION;

using FormatList = std::span<const char* const>;
inline constexpr FormatList kAllFormats;  // that this GStreamer knows

// System memory for all of `formats`, and before it CUDA memory for those that it can hold. Then
// the same with the caps feature of overlays, if asked.
CapsPtr template_caps(FormatList formats, bool with_overlays);

// Each structure after `change`, in each kind of memory, within `limits`. With `any_overlays`
// both with their caps feature and without.
CapsPtr in_any_memory(const GstCaps* caps, const std::function<void(GstStructure*)>& change,
                      GstCaps* limits, bool with_cuda_memory, bool any_overlays = false);

void append_in_memory(CapsPtr& caps, const GstStructure* structure, bool in_cuda_memory,
                      bool with_overlays);

// What a query's filter, which may be null, leaves of `caps`.
CapsPtr within(GstCaps* filter, CapsPtr caps);

bool is_cuda(const GstCapsFeatures* features);

// Whether the caps ask for CUDA memory by name, rather than by taking anything.
bool names_cuda_memory(const GstCaps* caps);

}  // namespace cudafx::gst
