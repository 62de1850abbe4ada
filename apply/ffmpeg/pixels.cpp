#include "ffmpeg/pixels.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}

#include <algorithm>

namespace cudafx::apply {
namespace {

struct FormatPair {
  AVPixelFormat av;
  GstVideoFormat gst;
};

// FFmpeg's "J" formats are full-range aliases, and follow the format that they stand for.
constexpr auto kFormats = std::to_array<FormatPair>({
    {AV_PIX_FMT_YUV420P, GST_VIDEO_FORMAT_I420},
    {AV_PIX_FMT_YUVJ420P, GST_VIDEO_FORMAT_I420},
    {AV_PIX_FMT_YUVA420P, GST_VIDEO_FORMAT_A420},
    {AV_PIX_FMT_NV12, GST_VIDEO_FORMAT_NV12},
    {AV_PIX_FMT_NV21, GST_VIDEO_FORMAT_NV21},
    {AV_PIX_FMT_P010LE, GST_VIDEO_FORMAT_P010_10LE},
    {AV_PIX_FMT_YUV420P10LE, GST_VIDEO_FORMAT_I420_10LE},
    {AV_PIX_FMT_YUV420P12LE, GST_VIDEO_FORMAT_I420_12LE},
    {AV_PIX_FMT_YUV422P, GST_VIDEO_FORMAT_Y42B},
    {AV_PIX_FMT_YUVJ422P, GST_VIDEO_FORMAT_Y42B},
    {AV_PIX_FMT_UYVY422, GST_VIDEO_FORMAT_UYVY},
    {AV_PIX_FMT_YUYV422, GST_VIDEO_FORMAT_YUY2},
    {AV_PIX_FMT_YUV422P10LE, GST_VIDEO_FORMAT_I422_10LE},
    {AV_PIX_FMT_YUV422P12LE, GST_VIDEO_FORMAT_I422_12LE},
    {AV_PIX_FMT_YUV444P, GST_VIDEO_FORMAT_Y444},
    {AV_PIX_FMT_YUVJ444P, GST_VIDEO_FORMAT_Y444},
    {AV_PIX_FMT_YUV444P10LE, GST_VIDEO_FORMAT_Y444_10LE},
    {AV_PIX_FMT_YUV444P12LE, GST_VIDEO_FORMAT_Y444_12LE},
    {AV_PIX_FMT_YUV444P16LE, GST_VIDEO_FORMAT_Y444_16LE},
    {AV_PIX_FMT_GRAY8, GST_VIDEO_FORMAT_GRAY8},
    {AV_PIX_FMT_GRAY16LE, GST_VIDEO_FORMAT_GRAY16_LE},
    {AV_PIX_FMT_RGB24, GST_VIDEO_FORMAT_RGB},
    {AV_PIX_FMT_BGR24, GST_VIDEO_FORMAT_BGR},
    {AV_PIX_FMT_RGBA, GST_VIDEO_FORMAT_RGBA},
    {AV_PIX_FMT_BGRA, GST_VIDEO_FORMAT_BGRA},
    {AV_PIX_FMT_BGR0, GST_VIDEO_FORMAT_BGRx},
    {AV_PIX_FMT_GBRP, GST_VIDEO_FORMAT_GBR},
    {AV_PIX_FMT_GBRAP, GST_VIDEO_FORMAT_GBRA},
    {AV_PIX_FMT_GBRP10LE, GST_VIDEO_FORMAT_GBR_10LE},
    {AV_PIX_FMT_GBRP12LE, GST_VIDEO_FORMAT_GBR_12LE},
});

}  // namespace

GstVideoFormat gst_format_of(AVPixelFormat format) {
  const auto* pair = std::ranges::find(kFormats, format, &FormatPair::av);
  return pair != kFormats.end() ? pair->gst : GST_VIDEO_FORMAT_UNKNOWN;
}

AVPixelFormat av_format_of(GstVideoFormat format) {
  const auto* pair = std::ranges::find(kFormats, format, &FormatPair::gst);
  return pair != kFormats.end() ? pair->av : AV_PIX_FMT_NONE;
}

Planes Planes::of(const AVFrame& frame) {
  Planes planes;
  std::copy_n(frame.data, planes.data.size(), planes.data.begin());
  std::copy_n(frame.linesize, planes.stride.size(), planes.stride.begin());
  return planes;
}

Planes Planes::of(const GstVideoFrame& frame) {
  Planes planes;
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(&frame); ++i) {
    planes.data[i] = static_cast<uint8_t*>(frame.data[i]);
    planes.stride[i] = frame.info.stride[i];
  }
  return planes;
}

void copy_planes(const Planes& to, const Planes& from, AVPixelFormat format, Size size,
                 const CopyRect& copy, bool pads) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  for (int i = 0; i < av_pix_fmt_count_planes(format); ++i) {
    const int shift = i == 1 || i == 2 ? layout.log2_chroma_h : 0;
    copy(to.data[i], to.stride[i], from.data[i], from.stride[i],
         av_image_get_linesize(format, size.width, i), AV_CEIL_RSHIFT(size.height, shift));
  }
  if (!pads) return;
  const int sample = layout.comp[0].step;
  const int stride = to.stride[0];
  uint8_t* right = to.data[0] + size.width * sample;
  uint8_t* below = to.data[0] + static_cast<ptrdiff_t>(size.height) * stride;
  if (size.width % 2 != 0) copy(right, stride, right - sample, stride, sample, size.height);
  if (size.height % 2 != 0)
    copy(below, stride, below - stride, stride, FFALIGN(size.width, 2) * sample, 1);
}

FormatConverter::FormatConverter() : context_(nullptr, sws_freeContext) {}

FormatConverter::~FormatConverter() = default;

FramePtr FormatConverter::convert(const AVFrame& frame, AVPixelFormat format) {
  const char* name = av_get_pix_fmt_name(static_cast<AVPixelFormat>(frame.format));
  const std::array<int, 7> configuration{
      frame.width,      frame.height,      frame.format,         format,
      frame.colorspace, frame.color_range, frame.chroma_location};
  if (std::exchange(configuration_, configuration) != configuration) {
    context_.reset(allocated(sws_alloc_context()));
    const int is_full = frame.color_range == AVCOL_RANGE_JPEG;
    Options options;
    options.set("sws_flags", "bicubic+accurate_rnd+full_chroma_int");
    for (const char* key : {"srcw", "dstw"}) options.set(key, frame.width);
    for (const char* key : {"srch", "dsth"}) options.set(key, frame.height);
    for (const char* key : {"src_range", "dst_range"}) options.set(key, is_full);
    options.set("src_format", frame.format);
    options.set("dst_format", format);
    // libswscale takes chroma to be centred unless it is told otherwise.
    if (frame.chroma_location == AVCHROMA_LOC_LEFT || frame.chroma_location == AVCHROMA_LOC_TOPLEFT)
      for (const char* key : {"src_h_chr_pos", "dst_h_chr_pos"}) options.set(key, 0);
    checked(av_opt_set_dict(context_.get(), options.get()), "can't convert ", name);
    checked(sws_init_context(context_.get(), nullptr, nullptr), "can't convert ", name);
    const int* matrix = sws_getCoefficients(frame.colorspace);
    constexpr int kOne = 1 << 16;
    sws_setColorspaceDetails(context_.get(), matrix, is_full, matrix, is_full, 0, kOne, kOne);
  }
  FramePtr result = new_frame();
  result->format = format;
  result->width = frame.width;
  result->height = frame.height;
  checked(av_frame_get_buffer(result.get(), 0), "can't convert ", name);
  checked(av_frame_copy_props(result.get(), &frame), "can't convert ", name);
  checked(sws_scale(context_.get(), frame.data, frame.linesize, 0, frame.height, result->data,
                    result->linesize),
          "can't convert ", name);
  return result;
}

}  // namespace cudafx::apply
