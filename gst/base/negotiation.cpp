#include "base/negotiation.h"

#include <string_view>

#include "base/fields.h"
#include "core/error.h"

namespace cudafx::gst {
namespace {

enum class CudaFit : uint8_t { Never, EvenHeights, Always };

// What GStreamer's CUDA allocator lays out correctly.
CudaFit cuda_fit(std::string_view name) {
  const Format& format = format_named(name);
  if (format.model == Model::Gray || name.starts_with('x')) return CudaFit::Never;
  const bool v_plane_misplaced =
      !GST_CHECK_VERSION(1, 24, 0) && format.plane_count == 3 && format.chroma_block().height == 2;
  return name == "NV21" || v_plane_misplaced ? CudaFit::EvenHeights : CudaFit::Always;
}

bool is_cuda(const GstCapsFeatures* features) {
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, kCudaMemoryFeature);
}

void append(CapsPtr& caps, const GstStructure* structure, bool in_cuda_memory) {
  GstCapsFeatures* features =
      in_cuda_memory ? gst_caps_features_from_string(kCudaMemoryFeature) : nullptr;
  caps.reset(
      gst_caps_merge_structure_full(caps.release(), gst_structure_copy(structure), features));
}

// Downstream may offer a choice in a field that the input doesn't mention.
void fixate_rest(GstStructure* out) {
  for (const auto& [field, assumed] :
       {std::pair{"interlace-mode", "progressive"}, {"multiview-mode", "mono"}}) {
    if (gst_structure_has_field(out, field)) try_set(out, field, assumed);
  }
  for (const auto& [field, assumed] : {std::pair{"pixel-aspect-ratio", 1}, {"framerate", 0}}) {
    if (gst_structure_has_field(out, field))
      gst_structure_fixate_field_nearest_fraction(out, field, assumed, 1);
  }
  gst_structure_fixate(out);
}

CapsPtr fixate(Filter& filter, const Video& in, const GstStructure* allowed, bool in_cuda_memory) {
  const StructurePtr out(gst_structure_copy(allowed));
  filter.negotiate(in, out.get());
  gst_structure_fixate_field(out.get(), "format");
  if (format_named(gst_structure_get_string(out.get(), "format")).model == in.format->model)
    carry_colour(in, out.get());
  fixate_rest(out.get());
  CapsPtr caps(gst_caps_new_empty());
  append(caps, out.get(), in_cuda_memory);
  return caps;
}

}  // namespace

CapsPtr template_caps(FormatList formats) {
  std::string caps;
  const auto add = [&](bool in_cuda_memory, CudaFit fit, const std::string& heights) {
    std::string names;
    for (const char* name : formats) {
      if (!in_cuda_memory || cuda_fit(name) == fit)
        names += concat(names.empty() ? "" : ", ", name);
    }
    if (names.empty()) return;
    if (names.find(',') != std::string::npos) names = concat("{ ", names, " }");
    caps += concat("video/x-raw", in_cuda_memory ? concat('(', kCudaMemoryFeature, ')') : "",
                   ", format=", names, ", width=[1, ", kMaxSide, "], height=", heights,
                   ", framerate=" GST_VIDEO_FPS_RANGE ";");
  };
  add(true, CudaFit::Always, concat("[1, ", kMaxSide, ']'));
  add(true, CudaFit::EvenHeights, concat("[2, ", kMaxSide, ", 2]"));
  add(false, CudaFit::Never, concat("[1, ", kMaxSide, ']'));
  CapsPtr result(gst_caps_from_string(caps.c_str()));
  GST_MINI_OBJECT_FLAG_SET(result.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);  // classes keep them
  return result;
}

CapsPtr in_any_memory(const GstCaps* caps, const std::function<void(GstStructure*)>& change,
                      GstCaps* limits, bool with_cuda_memory) {
  CapsPtr result(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    if (is_cuda(gst_caps_get_features(caps, i)) && !with_cuda_memory) continue;
    const StructurePtr changed(gst_structure_copy(gst_caps_get_structure(caps, i)));
    change(changed.get());
    if (with_cuda_memory) append(result, changed.get(), true);
    append(result, changed.get(), false);
  }
  return CapsPtr(gst_caps_intersect_full(result.get(), limits, GST_CAPS_INTERSECT_FIRST));
}

CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory) {
  CapsPtr possible = in_any_memory(
      caps, [&](GstStructure* structure) { filter.widen(structure); }, limits, with_cuda_memory);
  if (direction == GST_PAD_SINK) return possible;
  const auto suggest = [&](GstStructure* structure) {
    const StructurePtr output(gst_structure_copy(structure));
    filter.widen(structure);
    filter.suggest_input(output.get(), structure);
  };
  return CapsPtr(gst_caps_merge(in_any_memory(caps, suggest, limits, with_cuda_memory).release(),
                                possible.release()));
}

void carry_colour(const Video& in, GstStructure* out) {
  const std::string colorimetry =
      take_string(gst_video_colorimetry_to_string(&in.info.colorimetry));
  GstVideoColorimetry given{};
  const char* spelled = gst_structure_get_string(out, "colorimetry");
  const bool says_so =
      spelled != nullptr && gst_video_colorimetry_from_string(&given, spelled) &&
      (gst_video_colorimetry_is_equal(&given, &in.info.colorimetry) || in.is_tagged);
  if (!says_so && !colorimetry.empty())
    require(out, "colorimetry", colorimetry.c_str(), "the input");

  if (in.format->chroma_block() != Size{1, 1} &&
      gst_structure_get_string(out, "chroma-site") == nullptr) {
    require(out, "chroma-site",
            take_string(gst_video_chroma_site_to_string(in.info.chroma_site)).c_str(), "the input");
  }
}

bool names_cuda_memory(const GstCaps* caps) {
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    if (is_cuda(gst_caps_get_features(caps, i))) return true;
  }
  return false;
}

CapsPtr choose_output(Filter& filter, const GstCaps* input, const GstCaps* allowed,
                      bool with_cuda_memory) {
  const Video in = Video::from(input);
  std::exception_ptr first_refusal;
  // The picture is chosen by what system memory allows, since CUDA memory adds limits of its own
  // that say nothing of downstream's wishes. It then goes to CUDA memory if it can.
  for (const bool in_cuda_memory : {false, true}) {
    for (guint i = 0; i < gst_caps_get_size(allowed); ++i) {
      if (is_cuda(gst_caps_get_features(allowed, i)) != in_cuda_memory ||
          (in_cuda_memory && !with_cuda_memory))
        continue;
      try {
        CapsPtr caps = fixate(filter, in, gst_caps_get_structure(allowed, i), in_cuda_memory);
        CapsPtr on_gpu(gst_caps_new_empty());
        append(on_gpu, gst_caps_get_structure(caps.get(), 0), true);
        return std::move(with_cuda_memory && gst_caps_can_intersect(on_gpu.get(), allowed) ? on_gpu
                                                                                           : caps);
      } catch (const Error&) {
        if (!first_refusal) first_refusal = std::current_exception();
      }
    }
  }
  if (first_refusal) std::rethrow_exception(first_refusal);
  throw Error(Cause::Input, "downstream takes none of the memory that this back end offers");
}

}  // namespace cudafx::gst
