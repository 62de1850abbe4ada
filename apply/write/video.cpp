#include "write/video.h"

extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/imgutils.h>
}

#include <algorithm>

#include "gpu/gpu.h"
#include "write/video_tags.h"

namespace cudafx::apply {
namespace {

// A fine time base in which a frame of this rate lasts a whole number of ticks.
AVRational time_base_for(const GstVideoInfo& info) {
  constexpr int kMinTicksPerSecond = 10000;
  constexpr int kMaxTicksPerSecond = 240000;
  if (info.fps_n <= 0 || info.fps_n > kMaxTicksPerSecond) return {1, 90000};
  int ticks = info.fps_n;
  while (ticks < kMinTicksPerSecond) ticks *= 2;
  return {1, ticks};
}

// NVENC reads a frame as one allocation, whose chroma follows its luma. FFmpeg's pool makes those.
int use_cuda_frames(AVCodecContext& context, const Gpu& gpu) {
  context.hw_frames_ctx = allocated(av_hwframe_ctx_alloc(gpu.device().get()));
  auto& frames = *reinterpret_cast<AVHWFramesContext*>(context.hw_frames_ctx->data);
  frames.sw_format = context.pix_fmt;
  frames.format = context.pix_fmt = AV_PIX_FMT_CUDA;
  frames.width = context.width;
  frames.height = context.height;
  return av_hwframe_ctx_init(context.hw_frames_ctx);
}

// Points the frame at the buffer's pixels, which stay mapped for as long as FFmpeg refers to them.
void wrap_buffer(GstBuffer* buffer, const GstVideoInfo& info, AVFrame& frame) {
  auto mapped = std::make_unique<MappedFrame>(buffer, info, GST_MAP_READ);
  const Planes planes = Planes::of(*mapped);
  std::ranges::copy(planes.data, frame.data);
  std::ranges::copy(planes.stride, frame.linesize);
  const auto unmap = [](void* mapped_frame, uint8_t* /*data*/) {
    delete static_cast<MappedFrame*>(mapped_frame);
  };
  frame.buf[0] = allocated(
      av_buffer_create(planes.data[0], info.size, unmap, mapped.get(), AV_BUFFER_FLAG_READONLY));
  std::ignore = mapped.release();
}

}  // namespace

VideoTrack::VideoTrack(Muxer& muxer, const WriteOptions& options, Control& control)
    : muxer_(muxer),
      options_(options),
      control_(control),
      encoders_(choose_encoders(options)),
      output_(muxer.add_stream()) {}

void VideoTrack::open(GstSample* first, std::shared_ptr<Gpu> gpu) {
  gpu_ = std::move(gpu);
  const GstVideoInfo info = info_of(gst_sample_get_caps(first));
  if (gpu_ && !encoders_.front()->is_on_gpu && options_.encoder.empty())
    control_.note("the video is encoded on the CPU, since this FFmpeg lacks NVENC");
  for (const Encoder* encoder : encoders_) {
    const bool is_last = encoder == encoders_.back();
    if (encoder->is_on_gpu && !gpu_ && !is_last) continue;
    const std::string why = try_to_open(*encoder, first);
    if (why.empty()) break;
    const std::string failure =
        concat(encoder->name, " doesn't open for ", info.width, 'x', info.height, ": ", why);
    if (is_last) throw Error(Cause::Input, "can't encode ", muxer_.name(), ", since ", failure);
    control_.note("the video is encoded on the CPU, since ", failure);
  }
  GST_CAT_INFO(cudafx_apply_debug, "%s encodes %" GST_PTR_FORMAT, encoder_->name,
               gst_sample_get_caps(first));
  if (encoder_->codec == AV_CODEC_ID_MJPEG && options_.encoder.empty())
    control_.warn("this FFmpeg has no H.264 encoder for the CPU, so the video is Motion JPEG");
  if (context_->width != info.width || context_->height != info.height) {
    control_.note("4:2:0 video has even sides, so ", info.width, 'x', info.height, " is padded to ",
                  context_->width, 'x', context_->height);
  }

  checked(avcodec_parameters_from_context(output_.codecpar, context_.get()), muxer_.name());
  output_.time_base = context_->time_base;
  output_.sample_aspect_ratio = context_->sample_aspect_ratio;
  output_.disposition = AV_DISPOSITION_DEFAULT;
  if (info.fps_n > 0) output_.avg_frame_rate = context_->framerate;
  // Apple's players take HEVC under this tag only.
  if (encoder_->codec == AV_CODEC_ID_HEVC &&
      std::string_view(muxer_.container().muxer) != "matroska")
    output_.codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
  tag_hdr(output_, gst_sample_get_caps(first));
}

std::string VideoTrack::try_to_open(const Encoder& encoder, GstSample* first) {
  const GstCaps* caps = gst_sample_get_caps(first);
  GstBuffer* buffer = gst_sample_get_buffer(first);
  const GstVideoInfo info = info_of(caps);
  CodecPtr context(allocated(avcodec_alloc_context3(avcodec_find_encoder_by_name(encoder.name))));
  context->opaque = &log_;
  context->thread_count = 0;
  context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  context->width = FFALIGN(info.width, 2);
  context->height = FFALIGN(info.height, 2);
  context->time_base = time_base_for(info);
  context->framerate = info.fps_n > 0 ? AVRational{info.fps_n, info.fps_d} : AVRational{25, 1};
  context->pix_fmt = av_format_of(GST_VIDEO_INFO_FORMAT(&info));
  if (std::ranges::count(encoder.formats, context->pix_fmt) == 0)
    context->pix_fmt = encoder.formats.front();
  tag_colours(*context, info);
  // Each field must have whole rows of chroma. Where the encoder can't code interlaced video, the
  // container still records the field order.
  if (const FieldOrder fields = field_order_of(buffer, info); fields != FieldOrder::Progressive) {
    context->field_order = fields == FieldOrder::TopFirst ? AV_FIELD_TT : AV_FIELD_BB;
    if (encoder.supports_interlacing && context->height % 4 == 0)
      context->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
  }

  Options options;
  encoder.configure(*context, options, 51 - options_.quality * 2 / 5, caps);
  log_.take();
  int result =
      encoder.is_on_gpu && gpu_ && gpu_->holds(buffer) ? use_cuda_frames(*context, *gpu_) : 0;
  if (result >= 0) result = avcodec_open2(context.get(), nullptr, options.get());
  if (result < 0) return log_.take_or_describe(result);
  encoder_ = &encoder;
  context_ = std::move(context);
  return "";
}

// Mapping CUDA memory on the host downloads it, for an encoder on the CPU.
FramePtr VideoTrack::frame_of(GstBuffer* buffer, const GstVideoInfo& info) {
  const AVPixelFormat format = av_format_of(GST_VIDEO_INFO_FORMAT(&info));
  FramePtr frame = new_frame();
  const auto copy_from = [&](const Planes& from, const CopyRect& copy) {
    copy_planes(Planes::of(*frame), from, format, {info.width, info.height}, copy, true);
  };
  if (context_->hw_frames_ctx != nullptr) {
    if (!gpu_->holds(buffer)) throw Error(Cause::Input, "the frames have left the encoder's GPU");
    checked(av_hwframe_get_buffer(context_->hw_frames_ctx, frame.get(), 0), encoder_->name);
    gpu_->with_planes(buffer, info, GST_MAP_READ, copy_from);
    return frame;
  }
  frame->format = format;
  frame->width = context_->width;
  frame->height = context_->height;
  frame->colorspace = context_->colorspace;
  frame->color_range = context_->color_range;
  if (frame->width == info.width && frame->height == info.height) {
    wrap_buffer(buffer, info, *frame);
  } else {
    checked(av_frame_get_buffer(frame.get(), 0), encoder_->name);
    copy_from(Planes::of(MappedFrame(buffer, info, GST_MAP_READ)), av_image_copy_plane);
  }
  return format == context_->pix_fmt ? std::move(frame)
                                     : converter_.convert(*frame, context_->pix_fmt);
}

// Matroska rounds timestamps to milliseconds. Those within 1 ms of the constant frame rate's grid
// are snapped to it, or the output would seem to have a variable frame rate.
int64_t VideoTrack::ticks_of(GstClockTime time) const {
  const AVRational time_base = context_->time_base;
  const int64_t ticks = av_rescale_q(static_cast<int64_t>(time), kNanosecond, time_base);
  if (frames_ == 0) return ticks;
  const AVRational period = av_inv_q(context_->framerate);
  const int64_t steady =
      first_time_ +
      av_rescale_q(av_rescale_q(ticks - first_time_, time_base, period), period, time_base);
  return std::abs(steady - ticks) <= time_base.den / 1000 ? steady : ticks;
}

void VideoTrack::add_captions(GstBuffer* buffer, AVFrame& frame) const {
  const GstVideoCaptionMeta* captions = gst_buffer_get_video_caption_meta(buffer);
  if (captions == nullptr || !options_.keeps_text) return;
  if (!encoder_->writes_captions || captions->caption_type != GST_VIDEO_CAPTION_TYPE_CEA708_RAW)
    return control_.warn("closed captions are left out, since ", encoder_->name,
                         " can't write them");
  std::copy_n(
      captions->data, captions->size,
      allocated(av_frame_new_side_data(&frame, AV_FRAME_DATA_A53_CC, captions->size))->data);
}

void VideoTrack::write(GstBuffer* buffer, const GstVideoInfo& info, GstClockTime time) {
  const FramePtr frame = frame_of(buffer, info);
  frame->sample_aspect_ratio = context_->sample_aspect_ratio;
  const FieldOrder order = field_order_of(buffer, info);
  if ((context_->flags & AV_CODEC_FLAG_INTERLACED_DCT) != 0) set_field_order(*frame, order);
  if (order != FieldOrder::Progressive && context_->field_order == AV_FIELD_UNKNOWN)
    control_.warn("the video for ", muxer_.name(),
                  " turns interlaced after its first frame, and is written as progressive");
  tag_stereo(*frame, info);
  add_captions(buffer, *frame);

  frame->pts = last_time_ = std::max(ticks_of(time), last_time_ + 1);
  if (frames_++ == 0) first_time_ = frame->pts;
  durations_[frame->pts] =
      std::max<int64_t>(ticks_of(time + duration_of(buffer, info)) - frame->pts, 1);
  encode(frame.get());
}

void VideoTrack::finish() {
  encode(nullptr);
}

void VideoTrack::encode(const AVFrame* frame) {
  const int result = run_encoder(*context_, frame, [&](PacketPtr packet) {
    // Before version 6, FFmpeg's encoders forget durations, and the last frame would have none.
    if (const auto known = durations_.extract(packet->pts)) packet->duration = known.mapped();
    // x265 leaves decoding times uninitialised in a clip that is too short to be reordered.
    if (frame == nullptr && frames_ < 3) packet->dts = packet->pts;
    muxer_.write(std::move(packet), context_->time_base, output_);
  });
  if (result < 0)
    throw Error(Cause::Input, encoder_->name, " has failed: ", log_.take_or_describe(result));
}

}  // namespace cudafx::apply
