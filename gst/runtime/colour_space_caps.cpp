#include "runtime/colour_space_caps.h"

#include <algorithm>

#include "colour/colour_map.h"
#include "core/error.h"
#include "runtime/caps_fields.h"
#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

constexpr const char* kMasteringDisplay = "mastering-display-info";
constexpr const char* kContentLight = "content-light-level";

Transfer transfer_of(const GstVideoColorimetry& colorimetry) {
  if (colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084) return Transfer::Pq;
  return colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67 ? Transfer::Hlg : Transfer::Sdr;
}

GstVideoColorPrimaries primaries_of(const GstVideoColorimetry& colorimetry) {
  constexpr std::array kWide{GST_VIDEO_COLOR_PRIMARIES_BT2020, GST_VIDEO_COLOR_PRIMARIES_ADOBERGB,
                             GST_VIDEO_COLOR_PRIMARIES_SMPTEST428,
                             GST_VIDEO_COLOR_PRIMARIES_SMPTERP431,
                             GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432};
  if (std::ranges::count(kWide, colorimetry.primaries) > 0) return colorimetry.primaries;
  const bool is_unknown = colorimetry.primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN;
  return is_unknown && transfer_of(colorimetry) != Transfer::Sdr ? GST_VIDEO_COLOR_PRIMARIES_BT2020
                                                                 : GST_VIDEO_COLOR_PRIMARIES_BT709;
}

}  // namespace

ColourSpace colour_space_of(const GstVideoColorimetry& colorimetry) {
  const auto point = [](double x, double y) {
    return Chromaticity{static_cast<float>(x), static_cast<float>(y)};
  };
  const auto& info = *gst_video_color_primaries_get_info(primaries_of(colorimetry));
  return {transfer_of(colorimetry),
          {point(info.Rx, info.Ry), point(info.Gx, info.Gy), point(info.Bx, info.By)}};
}

std::string describe_colour_space(const GstVideoColorimetry& colorimetry) {
  constexpr std::array kTransfers{"SDR", "PQ", "HLG"};
  const GstVideoColorPrimaries primaries = primaries_of(colorimetry);
  return concat(kTransfers[static_cast<size_t>(transfer_of(colorimetry))], ", ",
                primaries == GST_VIDEO_COLOR_PRIMARIES_BT709 ? "SD or " : "",
                nick_of(GST_TYPE_VIDEO_COLOR_PRIMARIES, primaries), " primaries");
}

HdrMetadata HdrMetadata::from(const GstStructure* caps) {
  const auto text = [&](const char* field) {
    return take_string(g_strdup(gst_structure_get_string(caps, field)));
  };
  return {text(kMasteringDisplay), text(kContentLight)};
}

void HdrMetadata::remove_from(GstStructure* caps) {
  gst_structure_remove_fields(caps, kMasteringDisplay, kContentLight, nullptr);
}

void HdrMetadata::add_to(GstStructure* caps) const {
  if (!mastering_display.empty()) try_set(caps, kMasteringDisplay, mastering_display);
  if (!content_light.empty()) try_set(caps, kContentLight, content_light);
}

PeakLuminance HdrMetadata::peak() const {
  // A lower peak is usually a figure in the wrong unit. If it is real, the default tone curve
  // hardly changes the video anyway.
  constexpr double kMinPlausiblePeak = 100;
  GstVideoContentLightLevel content{};
  GstVideoMasteringDisplayInfo display{};
  gst_video_content_light_level_from_string(&content, content_light.c_str());
  gst_video_mastering_display_info_from_string(&display, mastering_display.c_str());
  for (const PeakLuminance& peak :
       {PeakLuminance{1.0 * content.max_content_light_level, "MaxCLL"},
        {display.max_display_mastering_luminance / 1e4, "the mastering display"}}) {
    if (peak.level >= kMinPlausiblePeak && peak.level <= kPqPeak) return peak;
  }
  return {1000, "default, as the caps give none that can be true"};
}

}  // namespace cudafx::gst
