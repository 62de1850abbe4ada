#include "transform/negotiation.h"

#include <algorithm>
#include <string_view>

#include "core/error.h"
#include "runtime/fields.h"

namespace cudafx::gst {
namespace {

enum class CudaFit : uint8_t { Never, EvenHeights, Always };

// What GStreamer's CUDA allocator lays out correctly.
CudaFit cuda_fit(const Format& format) {
  constexpr std::array kNever = {"GRAY8", "GRAY16_LE", "xRGB", "xBGR", "AYUV", "A420"};
  constexpr std::array kSince124 = {"P012_LE",  "I420_12LE", "Y444_10LE", "Y444_12LE",
                                    "GBR_10LE", "GBR_12LE",  "GBR_16LE",  "VUYA"};
  const std::string_view name = format.name;
  if (std::ranges::count(kNever, name) > 0 ||
      (!GST_CHECK_VERSION(1, 24, 0) && std::ranges::count(kSince124, name) > 0))
    return CudaFit::Never;
  const bool v_plane_misplaced =
      !GST_CHECK_VERSION(1, 24, 0) && format.plane_count == 3 && format.chroma_block().height == 2;
  return name == "NV21" || v_plane_misplaced ? CudaFit::EvenHeights : CudaFit::Always;
}

constexpr const char* kOverlayFeature = GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION;

bool is_cuda(const GstCapsFeatures* features) {
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, kCudaMemoryFeature);
}

// Elements differ in whether they name system memory beside overlays, and caps tell the two apart.
std::vector<std::string> spellings_of(bool in_cuda_memory, bool with_overlays) {
  const char* memory = in_cuda_memory ? kCudaMemoryFeature : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;
  if (!with_overlays) return {memory};
  if (in_cuda_memory) return {concat(memory, ',', kOverlayFeature)};
  return {concat(memory, ',', kOverlayFeature), kOverlayFeature};
}

void append(CapsPtr& caps, const GstStructure* structure, bool in_cuda_memory, bool with_overlays) {
  for (const std::string& features : spellings_of(in_cuda_memory, with_overlays)) {
    caps.reset(gst_caps_merge_structure_full(caps.release(), gst_structure_copy(structure),
                                             gst_caps_features_from_string(features.c_str())));
  }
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

StructurePtr fixate(const Filter& filter, Plan& plan, const GstStructure* allowed) {
  StructurePtr out(gst_structure_copy(allowed));
  filter.negotiate(plan, out.get());
  gst_structure_fixate_field(out.get(), "format");
  if (format_named(gst_structure_get_string(out.get(), "format")).model == plan.in.format->model)
    carry_colour(plan.in, out.get());
  fixate_rest(out.get());
  return out;
}

// The picture in CUDA memory if that is allowed, and else with the features that it was chosen by.
CapsPtr in_best_memory(StructurePtr picture, const GstCapsFeatures* features,
                       const GstCaps* allowed, bool with_cuda_memory) {
  CapsPtr caps(gst_caps_new_empty());
  append(caps, picture.get(), true, gst_caps_features_contains(features, kOverlayFeature));
  if (with_cuda_memory && gst_caps_can_intersect(caps.get(), allowed)) return caps;
  caps.reset(gst_caps_new_empty());
  gst_caps_append_structure_full(caps.get(), picture.release(), gst_caps_features_copy(features));
  return caps;
}

}  // namespace

CapsPtr template_caps(FormatList formats, bool with_overlays) {
  std::vector<const Format*> known;
  for (const char* name : formats) known.push_back(&format_named(name));
  for (const Format& format : formats.empty() ? all_formats() : std::span<const Format>()) {
    if (gst_video_format_from_string(concat(format.name).c_str()) != GST_VIDEO_FORMAT_UNKNOWN)
      known.push_back(&format);
  }
  CapsPtr caps(gst_caps_new_empty());
  const auto add = [&](bool overlays, bool in_cuda_memory, CudaFit fit,
                       const std::string& heights) {
    std::string names;
    for (const Format* format : known) {
      if (!in_cuda_memory || cuda_fit(*format) == fit)
        names += concat(names.empty() ? "" : ", ", format->name);
    }
    if (names.empty()) return;
    if (names.find(',') != std::string::npos) names = concat("{ ", names, " }");
    const std::string text = concat("video/x-raw, format=", names, ", width=[1, ", kMaxSide,
                                    "], height=", heights, ", framerate=" GST_VIDEO_FPS_RANGE);
    append(caps, StructurePtr(gst_structure_new_from_string(text.c_str())).get(), in_cuda_memory,
           overlays);
  };
  for (const bool overlays : {false, with_overlays}) {
    add(overlays, true, CudaFit::Always, concat("[1, ", kMaxSide, ']'));
    add(overlays, true, CudaFit::EvenHeights, concat("[2, ", kMaxSide, ", 2]"));
    add(overlays, false, CudaFit::Never, concat("[1, ", kMaxSide, ']'));
  }
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);  // classes keep them
  return caps;
}

CapsPtr in_any_memory(const GstCaps* caps, const std::function<void(GstStructure*)>& change,
                      GstCaps* limits, bool with_cuda_memory) {
  CapsPtr result(gst_caps_new_empty());
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    const GstCapsFeatures* features = gst_caps_get_features(caps, i);
    if (is_cuda(features) && !with_cuda_memory) continue;
    const StructurePtr changed(gst_structure_copy(gst_caps_get_structure(caps, i)));
    change(changed.get());
    const bool overlays = !gst_caps_features_is_any(features) &&
                          gst_caps_features_contains(features, kOverlayFeature);
    if (with_cuda_memory) append(result, changed.get(), true, overlays);
    append(result, changed.get(), false, overlays);
  }
  return CapsPtr(gst_caps_intersect_full(result.get(), limits, GST_CAPS_INTERSECT_FIRST));
}

CapsPtr opposite_caps(const Filter& filter, GstPadDirection direction, const GstCaps* caps,
                      GstCaps* limits, bool with_cuda_memory) {
  CapsPtr possible = in_any_memory(
      caps, [&](GstStructure* structure) { filter.remove_changing_fields(structure); }, limits,
      with_cuda_memory);
  if (direction == GST_PAD_SINK) return possible;
  const auto suggest = [&](GstStructure* structure) {
    const StructurePtr output(gst_structure_copy(structure));
    filter.remove_changing_fields(structure);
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

Negotiated choose_output(const Filter& filter, const Plan& start, const GstCaps* allowed,
                         bool with_cuda_memory) {
  std::exception_ptr first_refusal;
  // The picture is chosen by what system memory allows, since CUDA memory adds limits of its own
  // that say nothing of downstream's wishes. It then goes to CUDA memory if it can.
  for (const bool in_cuda_memory : {false, true}) {
    for (guint i = 0; i < gst_caps_get_size(allowed); ++i) {
      const GstCapsFeatures* features = gst_caps_get_features(allowed, i);
      if (is_cuda(features) != in_cuda_memory || (in_cuda_memory && !with_cuda_memory)) continue;
      try {
        Plan plan = start;
        CapsPtr caps = in_best_memory(fixate(filter, plan, gst_caps_get_structure(allowed, i)),
                                      features, allowed, with_cuda_memory);
        plan.out = Video::from(caps.get());
        return {std::move(caps), std::move(plan)};
      } catch (const Error&) {
        if (!first_refusal) first_refusal = std::current_exception();
      }
    }
  }
  if (first_refusal) std::rethrow_exception(first_refusal);
  throw Error(Cause::Input, "downstream takes none of the memory that this back end offers");
}

}  // namespace cudafx::gst
