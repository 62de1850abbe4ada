// Sound, copied or encoded as AAC.

extern "C" {
#include <libswresample/swresample.h>
}

#include <algorithm>
#include <bit>

#include "write/tracks.h"

namespace cudafx::apply {
namespace {

// Audio may drift from its timestamps by a second divided by this: 40 ms, which nobody notices.
constexpr int kSyncToleranceDivisor = 25;

// Sound that overlaps what came before it is dropped, so that the rest stays in sync. If it has
// gone back by over a second its timestamps are at fault, and it is kept.
bool is_overlap(const TrackRoute& route, int64_t early_samples, int rate) {
  if (early_samples > rate) route.demuxer.report_damage("its sound goes back in time");
  return early_samples > rate / kSyncToleranceDivisor && early_samples <= rate;
}

class CopiedSound final : public Track {
 public:
  explicit CopiedSound(const TrackRoute& route)
      : route_(route),
        sample_time_{1, route.input.codecpar->sample_rate},
        output_(route.add_stream(*route.input.codecpar, sample_time_)) {
    // FFmpeg 9 counts all that an edit list cuts off as padding. Players would skip that much
    // again, though those packets are left out. Opus must go on naming the pre-skip in its header.
    AVCodecParameters& codec = *output_.codecpar;
    const bool has_pre_skip = codec.codec_id == AV_CODEC_ID_OPUS && codec.extradata_size >= 12;
    codec.initial_padding = has_pre_skip ? codec.extradata[10] | codec.extradata[11] << 8 : 0;
  }

  void write(const AVPacket& packet) override {
    AVCodecParameters* codec = route_.input.codecpar;
    const AVRational time_base = route_.input.time_base;
    int64_t samples = av_get_audio_frame_duration2(codec, packet.size);
    if (samples <= 0) samples = av_rescale_q(packet.duration, time_base, sample_time_);
    // Matroska's millisecond timestamps are not sample-accurate. A packet that is within that
    // precision of the previous packet's end is placed exactly there.
    int64_t time = next_;
    if (packet.pts != AV_NOPTS_VALUE) {
      time = av_rescale_q(packet.pts, time_base, sample_time_);
      if (std::abs(time - next_) <= av_rescale_q(1, time_base, sample_time_) + 1) time = next_;
    }
    if (has_begun_ && is_overlap(route_, next_ - samples - time, sample_time_.den)) return;
    has_begun_ = true;
    next_ = time + samples;
    // An edit list may cut off seconds of sound, which Matroska would play. The decoder needs one
    // packet from before the cut.
    if (next_ + samples <= 0 || packet.size == 0) return;

    PacketPtr copy(allocated(av_packet_clone(&packet)));
    copy->flags &= ~AV_PKT_FLAG_DISCARD;
    copy->pts = copy->dts = time;
    // The last packet may be cut short.
    const int64_t stated = av_rescale_q(packet.duration, time_base, sample_time_);
    copy->duration = stated > 0 && 8 * stated < 7 * samples ? stated : samples;
    route_.muxer.write(std::move(copy), sample_time_, output_);
  }

 private:
  TrackRoute route_;
  AVRational sample_time_;
  AVStream& output_;
  int64_t next_ = 0;
  bool has_begun_ = false;
};

// Every player knows AAC's standard layouts, and few read the program config element with which
// FFmpeg would describe any other. So this is the smallest standard one that has every channel's
// position.
AVChannelLayout aac_layout_for(const AVChannelLayout& source) {
  constexpr std::array<uint64_t, 7> kStandard{AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,
                                              AV_CH_LAYOUT_SURROUND,     AV_CH_LAYOUT_4POINT0,
                                              AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK,
                                              AV_CH_LAYOUT_7POINT1};
  constexpr uint64_t kSides = AV_CH_SIDE_LEFT | AV_CH_SIDE_RIGHT;
  constexpr uint64_t kBacks = AV_CH_BACK_LEFT | AV_CH_BACK_RIGHT;
  uint64_t positions = source.order == AV_CHANNEL_ORDER_NATIVE ? source.u.mask : 0;
  // A single pair of surround channels may be labelled side or back.
  if ((positions & (kSides | kBacks)) == kSides) positions ^= kSides | kBacks;
  const auto* found = std::ranges::find_if(kStandard, [&](uint64_t standard) {
    return std::popcount(standard) >= source.nb_channels && (positions & ~standard) == 0;
  });
  AVChannelLayout layout{};
  av_channel_layout_from_mask(&layout, found != kStandard.end() ? *found : kStandard.back());
  return layout;
}

CodecPtr open_aac(const TrackRoute& route) {
  constexpr int kBitsPerChannel = 96000;
  const AVCodecParameters& sound = *route.input.codecpar;
  CodecPtr encoder(allocated(avcodec_alloc_context3(avcodec_find_encoder_by_name("aac"))));
  encoder->ch_layout = aac_layout_for(sound.ch_layout);
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  // The encoder's delay is one frame, which at a camera's 8 kHz would be an eighth of a second.
  encoder->sample_rate = sound.sample_rate == 44100 ? 44100 : 48000;
  encoder->time_base = {1, encoder->sample_rate};
  encoder->bit_rate = kBitsPerChannel * encoder->ch_layout.nb_channels;
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  checked(avcodec_open2(encoder.get(), nullptr, nullptr), "can't encode ", route.describe());
  return encoder;
}

class EncodedSound final : public Track {
 public:
  EncodedSound(const TrackRoute& route, CodecPtr decoder, CodecPtr encoder)
      : route_(route),
        decoder_(std::move(decoder)),
        encoder_(std::move(encoder)),
        output_(route.add_stream(*encoder_)) {}

  void write(const AVPacket& packet) override {
    if (packet.size > 0) decode(&packet);
  }

  void finish() override {
    decode(nullptr);
    drain_resampler();
    if (filled_ > 0) encode_frame();
    encode(nullptr);
  }

 private:
  using ResamplerPtr = std::unique_ptr<SwrContext, AvDeleter<swr_free>>;

  void decode(const AVPacket* packet) {
    int result = avcodec_send_packet(decoder_.get(), packet);
    for (const FramePtr frame = new_frame(); result >= 0;) {
      result = avcodec_receive_frame(decoder_.get(), frame.get());
      if (result >= 0) add(*frame);
    }
    if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
      route_.control.warn("some of ", route_.describe(), " can't be decoded, and is left silent");
  }

  // Samples are appended back to back, until they drift from their timestamps by more than the
  // tolerance. A gap is then filled with silence, and an overlap is dropped.
  void add(const AVFrame& frame) {
    const int rate = encoder_->sample_rate;
    const int max_silence = 10 * rate;
    adapt_resampler(frame);
    if (frame.best_effort_timestamp != AV_NOPTS_VALUE) {
      const int64_t time =
          av_rescale_q(frame.best_effort_timestamp, route_.input.time_base, encoder_->time_base);
      if (time + av_rescale(frame.nb_samples, rate, frame.sample_rate) <= 0) return;
      const int64_t gap = time - (time_ + filled_ + swr_get_delay(resampler_.get(), rate));
      if (!has_begun_ || gap > max_silence) {
        time_ += gap;
      } else if (gap > rate / kSyncToleranceDivisor) {
        swr_inject_silence(resampler_.get(),
                           static_cast<int>(av_rescale(gap, frame.sample_rate, rate)));
      } else if (is_overlap(route_, -gap, rate)) {
        return;
      }
    }
    has_begun_ = true;
    resample(const_cast<const uint8_t**>(frame.extended_data), frame.nb_samples);
  }

  void adapt_resampler(const AVFrame& frame) {
    const int channels = frame.ch_layout.nb_channels;
    const std::array input_format{channels, frame.format, frame.sample_rate};
    if (std::exchange(input_format_, input_format) == input_format) return;
    drain_resampler();
    if (channels > encoder_->ch_layout.nb_channels) {
      route_.control.warn(route_.describe(), " is mixed down from ", channels, " channels to ",
                          encoder_->ch_layout.nb_channels);
    }
    // Channels without a layout are given the first positions, in their order.
    AVChannelLayout layout = frame.ch_layout;
    if (layout.order != AV_CHANNEL_ORDER_NATIVE) {
      const bool fits = channels == encoder_->ch_layout.nb_channels;
      av_channel_layout_from_mask(
          &layout, fits ? encoder_->ch_layout.u.mask : UINT64_MAX >> (64 - std::min(channels, 64)));
    }
    SwrContext* resampler = nullptr;
    checked(swr_alloc_set_opts2(
                &resampler, &encoder_->ch_layout, encoder_->sample_fmt, encoder_->sample_rate,
                &layout, static_cast<AVSampleFormat>(frame.format), frame.sample_rate, 0, nullptr),
            "can't convert ", route_.describe());
    resampler_.reset(resampler);
    checked(swr_init(resampler), "can't convert ", route_.describe());
  }

  void drain_resampler() {
    if (resampler_) resample(nullptr, 0);
  }

  // The resampler keeps what doesn't fit into the encoder's frame, and a call without new samples
  // fetches that.
  void resample(const uint8_t** samples, int count) {
    for (;; count = 0) {
      if (!frame_) begin_frame();
      std::vector<uint8_t*> planes(frame_->extended_data,
                                   frame_->extended_data + frame_->ch_layout.nb_channels);
      for (uint8_t*& plane : planes) plane += filled_ * sizeof(float);
      filled_ += checked(swr_convert(resampler_.get(), planes.data(), frame_->nb_samples - filled_,
                                     samples, count),
                         "can't convert ", route_.describe());
      if (filled_ < frame_->nb_samples) return;
      encode_frame();
    }
  }

  void begin_frame() {
    frame_ = new_frame();
    frame_->format = encoder_->sample_fmt;
    frame_->nb_samples = encoder_->frame_size;
    av_channel_layout_copy(&frame_->ch_layout, &encoder_->ch_layout);
    checked(av_frame_get_buffer(frame_.get(), 0), "can't encode ", route_.describe());
  }

  void encode_frame() {
    frame_->pts = time_;
    time_ += frame_->nb_samples = std::exchange(filled_, 0);
    encode(std::exchange(frame_, {}).get());
  }

  void encode(const AVFrame* frame) {
    const auto write = [this](PacketPtr packet) {
      route_.muxer.write(std::move(packet), encoder_->time_base, output_);
    };
    checked(run_encoder(*encoder_, frame, write), "can't encode ", route_.describe());
  }

  TrackRoute route_;
  CodecPtr decoder_;
  CodecPtr encoder_;
  AVStream& output_;
  ResamplerPtr resampler_;
  std::array<int, 3> input_format_{};  // the resampler's channels, sample format and rate
  FramePtr frame_;                     // the encoder's next frame
  int filled_ = 0;                     // its samples so far
  int64_t time_ = 0;                   // of its first sample
  bool has_begun_ = false;
};

// In a broadcast, each AAC frame has an ADTS header with its own layout, which may change from one
// programme to the next. Our containers store one for the whole track, and would lose the rest. A
// file is searched for such a change, and a URL can't be.
bool may_change_layout(const TrackRoute& route) {
  return StreamScan::applies_to(route.input) &&
         (route.demuxer.is_url() || route.demuxer.scan().changes_layout(route.input));
}

}  // namespace

std::unique_ptr<Track> open_sound_track(const TrackRoute& route) {
  const AVCodecParameters& sound = *route.input.codecpar;
  const auto leave_out = [&](const char* why) {
    route.control.warn(route.describe(), " is left out, since its sound ", why);
    return nullptr;
  };
  const AVCodec* codec = avcodec_find_decoder(sound.codec_id);
  if (codec == nullptr) return leave_out("has no decoder in this FFmpeg");
  if (sound.sample_rate <= 0 || sound.ch_layout.nb_channels <= 0 || sound.format < 0)
    return leave_out("is empty or can't be decoded");
  if (std::ranges::count(route.muxer.container().sound_codecs, sound.codec_id) > 0 &&
      !may_change_layout(route))
    return std::make_unique<CopiedSound>(route);

  if (sound.ch_layout.nb_channels > 8)
    return leave_out("has more than the 8 channels that are encoded; .mkv may keep it as it is");
  CodecPtr decoder = new_decoder(*codec, route.input);
  if (avcodec_open2(decoder.get(), nullptr, nullptr) < 0) return leave_out("can't be decoded");

  return std::make_unique<EncodedSound>(route, std::move(decoder), open_aac(route));
}

}  // namespace cudafx::apply
