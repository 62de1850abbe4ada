#include "runtime/video.h"

#include "core/error.h"
#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

// Of YUV that names no matrix, GStreamer forgets all else too. Cameras often say only "full range".
void keep_what_is_said(const char* text, GstVideoInfo& info) {
  GstVideoColorimetry& defaults = info.colorimetry;
  GstVideoColorimetry said{};
  if (text == nullptr || !gst_video_colorimetry_from_string(&said, text) ||
      said.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN)
    return;
  if (said.range != GST_VIDEO_COLOR_RANGE_UNKNOWN) defaults.range = said.range;
  if (said.transfer != GST_VIDEO_TRANSFER_UNKNOWN) defaults.transfer = said.transfer;
  if (said.primaries != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN) defaults.primaries = said.primaries;
  defaults.matrix = usual_matrix(said.primaries, info.height);
}

}  // namespace

Video Video::from(const GstCaps* caps) {
  Video video;
  GstVideoInfo& info = video.info;
  if (!gst_video_info_from_caps(&info, caps)) {
    throw Error(Cause::Input,
                "these caps are not valid video: ", take_string(gst_caps_to_string(caps)));
  }
  if (info.interlace_mode > GST_VIDEO_INTERLACE_MODE_MIXED) {
    throw Error(Cause::Input,
                "interlace-mode=", gst_video_interlace_mode_to_string(info.interlace_mode),
                " is not supported; the fields must be interleaved");
  }
  if (info.par_n <= 0) info.par_n = info.par_d = 1;  // 0 is how libav says that it is unknown
  video.format = &format_named(info.finfo->name);
  video.in_cuda_memory =
      gst_caps_features_contains(gst_caps_get_features(caps, 0), kCudaMemoryFeature);
  const GstStructure* fields = gst_caps_get_structure(caps, 0);
  const char* colorimetry = gst_structure_get_string(fields, "colorimetry");
  video.is_tagged = colorimetry != nullptr;
  video.hdr_fields = HdrFields::in(fields);
  if (GST_VIDEO_INFO_IS_YUV(&info)) keep_what_is_said(colorimetry, info);
  if (GST_VIDEO_INFO_IS_YUV(&info) && info.chroma_site == GST_VIDEO_CHROMA_SITE_UNKNOWN) {
    info.chroma_site = yuv_defaults(info.height).chroma_site;
  }
  return video;
}

Video Video::of(GstVideoFormat format, Size size) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, format, size.width, size.height);
  return from(CapsPtr(gst_video_info_to_caps(&info)).get());
}

Views Video::views() const {
  switch (GST_VIDEO_INFO_MULTIVIEW_MODE(&info)) {
    case GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE:
    case GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE_QUINCUNX:
      return {.packing = Packing::SideBySide};
    case GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM:
      return {.packing = Packing::TopBottom};
    case GST_VIDEO_MULTIVIEW_MODE_SEPARATED:
      return {.per_buffer = max(info.views, 2)};
    case GST_VIDEO_MULTIVIEW_MODE_FRAME_BY_FRAME:
      return {.buffers = 2};
    case GST_VIDEO_MULTIVIEW_MODE_MULTIVIEW_FRAME_BY_FRAME:
      return {.buffers = max(info.views, 1)};
    default:
      return {};
  }
}

Colorimetry Video::colorimetry() const {
  Colorimetry result{.space = light_of(info.colorimetry)};
  // RGB and gray may name no matrix, and gray still needs one to turn a colour into luma.
  if (!gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &result.kr, &result.kb)) {
    gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT601, &result.kr, &result.kb);
  }
  const GstVideoColorRange range = info.colorimetry.range;
  result.full_range = range == GST_VIDEO_COLOR_RANGE_UNKNOWN ? format->model != Model::Yuv
                                                             : range == GST_VIDEO_COLOR_RANGE_0_255;
  return result;
}

Picture Video::picture() const {
  const auto site = [&](GstVideoChromaSite flag) {
    return (info.chroma_site & flag) != 0 ? Site::Cosited : Site::Centre;
  };
  return {format,
          size(),
          {},
          colorimetry(),
          {site(GST_VIDEO_CHROMA_SITE_H_COSITED), site(GST_VIDEO_CHROMA_SITE_V_COSITED)}};
}

bool Video::is_interlaced(const GstBuffer* buffer) const {
  if (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED) {
    return GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  }
  return GST_VIDEO_INFO_IS_INTERLACED(&info);
}

GstVideoInfo yuv_defaults(int height) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, 2, height);
  // Not every version fills this in.
  info.chroma_site = height > 576 ? GST_VIDEO_CHROMA_SITE_MPEG2 : GST_VIDEO_CHROMA_SITE_JPEG;
  return info;
}

GstVideoColorMatrix usual_matrix(GstVideoColorPrimaries primaries, int height) {
  return primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020 ? GST_VIDEO_COLOR_MATRIX_BT2020
                                                       : yuv_defaults(height).colorimetry.matrix;
}

}  // namespace cudafx::gst
