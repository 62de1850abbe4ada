#include "write/encoders.h"

#include <algorithm>
#include <cmath>

#include "ffmpeg/pixels.h"
#include "gpu/gpu.h"

namespace cudafx::apply {
namespace {

// The quantiser step doubles with every 6 of the rate factor. This is 1 at the default quality.
double relative_step(int rate_factor) {
  return std::exp2((rate_factor - 21) / 6.0);
}

void configure_x264(AVCodecContext& /*context*/, Options& options, int rate_factor,
                    const GstCaps* /*caps*/) {
  options.set("preset", "veryfast");
  options.set("profile", "high");
  options.set("crf", rate_factor);
}

// Before version 7, FFmpeg gives x265 no HDR metadata by itself.
void configure_x265(AVCodecContext& /*context*/, Options& options, int rate_factor,
                    const GstCaps* caps) {
  std::string parameters = "log-level=none";
  if (GstVideoMasteringDisplayInfo display;
      gst_video_mastering_display_info_from_caps(&display, caps)) {
    const auto point = [](const char* name, const GstVideoMasteringDisplayInfoCoordinates& at) {
      return concat(name, '(', at.x, ',', at.y, ')');
    };
    const auto& [red, green, blue] = display.display_primaries;
    parameters +=
        concat(":master-display=", point("G", green), point("B", blue), point("R", red),
               point("WP", display.white_point), "L(", display.max_display_mastering_luminance, ',',
               display.min_display_mastering_luminance, ')');
  }
  if (GstVideoContentLightLevel light; gst_video_content_light_level_from_caps(&light, caps)) {
    parameters += concat(":max-cll=", light.max_content_light_level, ',',
                         light.max_frame_average_light_level);
  }
  options.set("preset", "veryfast");
  options.set("crf", rate_factor);
  options.set("x265-params", parameters);
}

// In its constant-quality mode NVENC is limited only by the peak bitrate, whose default is too low
// for a high quality. One bit per pixel is ample at the default quality.
void configure_nvenc(AVCodecContext& context, Options& options, int rate_factor,
                     const GstCaps* /*caps*/) {
  constexpr double kMinPeakBitrate = 20e6;
  constexpr double kMaxPeakBitrate = 240e6;  // of H.264's level 5.2 and of HEVC's 6.2
  const double pixels = av_q2d(context.framerate) * context.width * context.height;
  context.rc_max_rate = std::lround(
      std::clamp(pixels / relative_step(rate_factor), kMinPeakBitrate, kMaxPeakBitrate));
  context.bit_rate = 0;
  options.set("preset", "p4");
  options.set("profile", context.codec_id == AV_CODEC_ID_H264 ? "high" : "main10");
  options.set("rc", "vbr");
  options.set("cq", rate_factor);
}

// OpenH264 has no rate factor, so its rate control is held to one quantiser.
void configure_openh264(AVCodecContext& context, Options& options, int rate_factor,
                        const GstCaps* /*caps*/) {
  context.qmin = context.qmax = std::min(rate_factor + 2, 51);
  context.gop_size = 250;
  options.set("profile", "high");
}

void configure_jpeg(AVCodecContext& context, Options& /*options*/, int rate_factor,
                    const GstCaps* /*caps*/) {
  context.qmin = context.qmax = std::clamp<int>(std::lround(3 * relative_step(rate_factor)), 1, 31);
}

constexpr std::array kEightBits{AV_PIX_FMT_YUV420P, AV_PIX_FMT_NV12};
constexpr std::array kPlanar{AV_PIX_FMT_YUV420P};
constexpr std::array kPlanarTenBits{AV_PIX_FMT_YUV420P10LE};
constexpr std::array kP010{AV_PIX_FMT_P010LE};
constexpr std::array kJpeg{AV_PIX_FMT_YUVJ420P};

// The best comes first. Only HEVC is written at 10 bits.
constexpr std::array kEncoders{
    Encoder{.name = "h264_nvenc",
            .codec = AV_CODEC_ID_H264,
            .is_on_gpu = true,
            .writes_captions = true,
            .supports_interlacing = true,
            .formats = kEightBits,
            .configure = configure_nvenc},
    Encoder{.name = "libx264",
            .codec = AV_CODEC_ID_H264,
            .writes_captions = true,
            .supports_interlacing = true,
            .formats = kEightBits,
            .configure = configure_x264},
    Encoder{.name = "libopenh264",
            .codec = AV_CODEC_ID_H264,
            .formats = kPlanar,
            .configure = configure_openh264},
    Encoder{
        .name = "mjpeg", .codec = AV_CODEC_ID_MJPEG, .formats = kJpeg, .configure = configure_jpeg},
    Encoder{.name = "hevc_nvenc",
            .codec = AV_CODEC_ID_HEVC,
            .is_on_gpu = true,
            .formats = kP010,
            .configure = configure_nvenc},
    Encoder{.name = "libx265",
            .codec = AV_CODEC_ID_HEVC,
            .formats = kPlanarTenBits,
            .configure = configure_x265},
};

}  // namespace

std::vector<const Encoder*> choose_encoders(const WriteOptions& options) {
  std::vector<const Encoder*> chosen;
  std::string names;
  bool is_known = options.encoder.empty();
  for (const Encoder& encoder : kEncoders) {
    if ((encoder.codec == AV_CODEC_ID_HEVC) != options.keeps_hdr) continue;
    names += concat(names.empty() ? "" : ", ", encoder.name);
    is_known |= options.encoder == encoder.name;
    const bool is_wanted = options.encoder.empty() ? chosen.empty() || chosen.back()->is_on_gpu
                                                   : options.encoder == encoder.name;
    if (is_wanted && avcodec_find_encoder_by_name(encoder.name) != nullptr)
      chosen.push_back(&encoder);
  }
  if (!is_known) {
    throw Error(Cause::Settings, "the encoder ", options.keeps_hdr ? "with" : "without",
                " --hdr is one of ", names, ", and not ", options.encoder);
  }
  if (chosen.empty()) {
    throw Error(Cause::Input, "this FFmpeg lacks the encoder ",
                options.encoder.empty() ? names : options.encoder);
  }
  return chosen;
}

std::string caps_for(std::span<const Encoder* const> encoders) {
  const Encoder& last = *encoders.back();
  // JPEG has no colour tags, and is always full-range BT.601. For other codecs, players assume
  // MPEG-2 chroma siting and limited range.
  const char* colours =
      last.codec == AV_CODEC_ID_MJPEG ? "chroma-site=jpeg,colorimetry=1:4:7:1"
      : last.codec == AV_CODEC_ID_H264
          ? "chroma-site=mpeg2,colorimetry={bt709,bt601}"
          : "chroma-site=mpeg2,colorimetry={bt709,bt601,bt2020-10,bt2100-pq,bt2100-hlg}";
  std::string caps;
  if (encoders.front()->is_on_gpu) {
    caps =
        concat("video/x-raw(", kCudaMemory,
               "),format=", last.codec == AV_CODEC_ID_HEVC ? "P010_10LE," : "NV12,", colours, ';');
  }
  std::string formats;
  for (const AVPixelFormat format : last.formats)
    formats +=
        concat(formats.empty() ? "" : ",", gst_video_format_to_string(gst_format_of(format)));
  return concat(caps, "video/x-raw,format={", formats, "},", colours);
}

}  // namespace cudafx::apply
