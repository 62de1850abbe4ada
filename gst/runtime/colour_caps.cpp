#include "runtime/colour_caps.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

// Sets a field to the allowed string of the lowest cost, or to `ideal` if the field is
// unconstrained.
template <class Cost>
std::string fixate_cheapest(GstStructure* caps, const char* field, const std::string& ideal,
                            const Cost& cost) {
  std::vector<std::string> choices = strings_allowed(caps, field);
  if (choices.empty()) choices = {ideal};
  std::string cheapest = *std::ranges::min_element(choices, {}, cost);
  if (!cheapest.empty()) gst_structure_set(caps, field, G_TYPE_STRING, cheapest.c_str(), nullptr);
  return cheapest;
}

// A loss is scored in ranks. The scores within one rank only break ties.
constexpr int kRank = 32;
// Losing bit depth costs this many ranks, and so does a change of transfer function or gamut.
constexpr int kDepthLoss = 4;

// Each kind of loss outweighs all the lesser kinds together. Their order is the same as
// videoconvert's.
int loss_between(const Format& from, const Format& to) {
  if (&from == &to) return 0;
  const auto change = [](int before, int after, int loss) {
    return (before != after ? 1 : 0) + (after < before ? loss : 0);
  };
  const auto chroma = [](const Format& format) { return format.chroma_block(); };
  const int colour = to.model == from.model ? 0 : to.model == Model::Gray ? 130 : 2;
  const int rank = 1 + colour + change(from.depth, to.depth, kDepthLoss) +
                   change(from.has_alpha, to.has_alpha, 8) +
                   change(chroma(to).width, chroma(from).width, 16) +
                   change(chroma(to).height, chroma(from).height, 32);
  // Ties go to the format that loses the fewest bits, and then to one whose chroma needs no
  // resampling.
  return kRank * rank + 2 * max(from.depth - to.depth, 0) + (chroma(from) != chroma(to) ? 1 : 0);
}

bool is_hdr(const GstVideoColorimetry& colorimetry) {
  return colour_space_of(colorimetry).transfer != Transfer::Sdr;
}

GstVideoColorimetry parsed(const std::string& text) {
  GstVideoColorimetry colorimetry{};
  gst_video_colorimetry_from_string(&colorimetry, text.c_str());
  return colorimetry;
}

// An 8-bit output prefers SDR: 8 bits are too few for HDR, and most 8-bit sinks show it washed out.
GstVideoColorimetry ideal_colorimetry(const VideoCaps& in, const Format& format) {
  GstVideoColorimetry ideal = colorimetry_as(format.model, in);
  if (!is_hdr(ideal) || format.depth > 8) return ideal;
  ideal = parsed(format.model == Model::Rgb ? "sRGB" : "bt709");
  if (format.model == Model::Gray) ideal.range = GST_VIDEO_COLOR_RANGE_0_255;
  return ideal;
}

GstVideoColorimetry choose_colorimetry(const VideoCaps& in, const Format& format,
                                       GstStructure* out) {
  const GstVideoColorimetry ideal = ideal_colorimetry(in, format);
  const auto differences = [&](const std::string& text) {
    const GstVideoColorimetry other = parsed(text);
    const bool names_wrong_model =
        (other.matrix == GST_VIDEO_COLOR_MATRIX_RGB) != (format.model == Model::Rgb);
    return std::array{is_hdr(other) != is_hdr(ideal),
                      colour_space_of(other).transfer != colour_space_of(ideal).transfer,
                      colour_space_of(other) != colour_space_of(ideal),
                      names_wrong_model,
                      other.matrix != ideal.matrix,
                      other.range != ideal.range,
                      !gst_video_colorimetry_is_equal(&other, &ideal),
                      other.matrix != GST_VIDEO_COLOR_MATRIX_BT709};
  };
  const std::string text = fixate_cheapest(
      out, "colorimetry", take_string(gst_video_colorimetry_to_string(&ideal)), differences);
  if (format.model == Model::Yuv && parsed(text).matrix == GST_VIDEO_COLOR_MATRIX_RGB)
    throw Error(Cause::Input, "downstream wants colorimetry=", text, ", which names no YUV matrix");
  return parsed(text);
}

// Fixates chroma-site, and returns whether the chroma samples have to move.
bool choose_siting(const VideoCaps& in, GstStructure* out) {
  const GstVideoChromaSite ideal =
      in.format->chroma_block() == Size{1, 1} ? GST_VIDEO_CHROMA_SITE_MPEG2 : in.info.chroma_site;
  const auto differs = [&](const std::string& text) {
    return gst_video_chroma_site_from_string(text.c_str()) != ideal;
  };
  return differs(fixate_cheapest(out, "chroma-site",
                                 take_string(gst_video_chroma_site_to_string(ideal)), differs));
}

}  // namespace

GstVideoColorimetry colorimetry_as(Model model, const VideoCaps& in) {
  GstVideoColorimetry result = in.info.colorimetry;
  if (model == in.format->model) return result;
  result.range = model == Model::Yuv ? GST_VIDEO_COLOR_RANGE_16_235 : GST_VIDEO_COLOR_RANGE_0_255;
  if (model == Model::Rgb) {
    result.matrix = GST_VIDEO_COLOR_MATRIX_RGB;
  } else if (in.format->model != Model::Yuv) {
    result.matrix = usual_matrix(result.primaries, in.info.height);
  }
  return result;
}

void inherit_colour(const VideoCaps& in, GstStructure* out) {
  const std::string colorimetry =
      take_string(gst_video_colorimetry_to_string(&in.info.colorimetry));
  GstVideoColorimetry given{};
  const char* text = gst_structure_get_string(out, "colorimetry");
  const bool is_explicit =
      text != nullptr && gst_video_colorimetry_from_string(&given, text) &&
      (gst_video_colorimetry_is_equal(&given, &in.info.colorimetry) || in.has_colorimetry);
  if (!is_explicit && !colorimetry.empty()) require(out, "colorimetry", colorimetry, "the input");

  if (in.format->chroma_block() != Size{1, 1} &&
      gst_structure_get_string(out, "chroma-site") == nullptr) {
    require(out, "chroma-site", take_string(gst_video_chroma_site_to_string(in.info.chroma_site)),
            "the input");
  }
}

int choose_colour(const VideoCaps& in, GstStructure* out) {
  const auto loss_of = [&](const std::string& name) {
    return loss_between(*in.format, format_named(name));
  };
  const std::string name = fixate_cheapest(out, "format", concat(in.format->name), loss_of);
  const Format& format = format_named(name);
  const GstVideoColorimetry kept = colorimetry_as(format.model, in);
  const GstVideoColorimetry chosen = choose_colorimetry(in, format, out);
  if (is_hdr(chosen) && chosen.transfer == kept.transfer) in.hdr_metadata.add_to(out);
  const bool recodes = chosen.matrix != kept.matrix || chosen.range != kept.range;
  const bool moves_chroma = format.chroma_block() != Size{1, 1} && choose_siting(in, out);
  const int colour_space_loss =
      colour_space_of(chosen) != colour_space_of(kept) ? kRank * kDepthLoss : 0;
  return 2 * (loss_of(name) + colour_space_loss) + (recodes || moves_chroma ? 1 : 0);
}

}  // namespace cudafx::gst
