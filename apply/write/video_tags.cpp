#include "write/video_tags.h"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/stereo3d.h>
}

namespace cudafx::apply {

FieldOrder field_order_of(const GstBuffer* buffer, const GstVideoInfo& info) {
  const bool is_flagged = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  if (!GST_VIDEO_INFO_IS_INTERLACED(&info) ||
      (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED && !is_flagged))
    return FieldOrder::Progressive;
  const GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(&info);
  const bool is_top_first = order == GST_VIDEO_FIELD_ORDER_UNKNOWN
                                ? GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF)
                                : order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
  return is_top_first ? FieldOrder::TopFirst : FieldOrder::BottomFirst;
}

void tag_colours(AVCodecContext& encoder, const GstVideoInfo& info) {
  const auto [range, matrix, transfer, primaries] = info.colorimetry;
  encoder.color_range = range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  encoder.colorspace = static_cast<AVColorSpace>(gst_video_color_matrix_to_iso(matrix));
  encoder.color_trc =
      static_cast<AVColorTransferCharacteristic>(gst_video_transfer_function_to_iso(transfer));
  encoder.color_primaries =
      static_cast<AVColorPrimaries>(gst_video_color_primaries_to_iso(primaries));
  encoder.chroma_sample_location =
      info.chroma_site == GST_VIDEO_CHROMA_SITE_JPEG ? AVCHROMA_LOC_CENTER : AVCHROMA_LOC_LEFT;
  // A bitstream has 16 bits for each term, and a muxer refuses a ratio that differs from it.
  av_reduce(&encoder.sample_aspect_ratio.num, &encoder.sample_aspect_ratio.den, info.par_n,
            info.par_d, 4096);
}

// GStreamer counts chromaticity in units of 0.00002, and luminance in 0.0001 cd/m².
void tag_hdr(AVStream& stream, const GstCaps* caps) {
  if (GstVideoMasteringDisplayInfo info; gst_video_mastering_display_info_from_caps(&info, caps)) {
    auto& display =
        *new (new_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
                            sizeof(AVMasteringDisplayMetadata))) AVMasteringDisplayMetadata{};
    const auto set = [](AVRational* xy, const GstVideoMasteringDisplayInfoCoordinates& point) {
      xy[0] = {point.x, 50000};
      xy[1] = {point.y, 50000};
    };
    for (int i = 0; i < 3; ++i) set(display.display_primaries[i], info.display_primaries[i]);
    set(display.white_point, info.white_point);
    display.max_luminance = {static_cast<int>(info.max_display_mastering_luminance), 10000};
    display.min_luminance = {static_cast<int>(info.min_display_mastering_luminance), 10000};
    display.has_primaries = display.has_luminance = 1;
  }
  if (GstVideoContentLightLevel level; gst_video_content_light_level_from_caps(&level, caps)) {
    new (new_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, sizeof(AVContentLightMetadata)))
        AVContentLightMetadata{level.max_content_light_level, level.max_frame_average_light_level};
  }
}

void tag_stereo(AVFrame& frame, const GstVideoInfo& info) {
  const GstVideoMultiviewMode mode = GST_VIDEO_INFO_MULTIVIEW_MODE(&info);
  if (mode != GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE && mode != GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM)
    return;
  AVStereo3D& stereo = *allocated(av_stereo3d_create_side_data(&frame));
  stereo.type = mode == GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE ? AV_STEREO3D_SIDEBYSIDE
                                                              : AV_STEREO3D_TOPBOTTOM;
  if ((GST_VIDEO_INFO_MULTIVIEW_FLAGS(&info) & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST) != 0)
    stereo.flags = AV_STEREO3D_FLAG_INVERT;
}

}  // namespace cudafx::apply
