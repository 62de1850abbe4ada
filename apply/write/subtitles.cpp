// Subtitles, copied or converted from one kind of text to another.

#include <algorithm>

#include "write/tracks.h"

namespace cudafx::apply {
namespace {

class SubtitleTrack final : public Track {
 public:
  // It copies the packets unless it is given a decoder and an encoder.
  explicit SubtitleTrack(const TrackRoute& route, CodecPtr decoder = {}, CodecPtr encoder = {})
      : route_(route),
        decoder_(std::move(decoder)),
        encoder_(std::move(encoder)),
        output_(encoder_ ? route.add_stream(*encoder_)
                         : route.add_stream(*route.input.codecpar, route.input.time_base)) {}

  void write(const AVPacket& packet) override {
    if (packet.pts == AV_NOPTS_VALUE || packet.pts + packet.duration < 0) return;
    PacketPtr result = encoder_ ? convert(packet) : PacketPtr(allocated(av_packet_clone(&packet)));
    if (!result) return;
    result->dts = result->pts = std::max<int64_t>(packet.pts, 0);
    result->duration = packet.pts + packet.duration - result->pts;
    route_.muxer.write(std::move(result), route_.input.time_base, output_);
  }

 private:
  // Returns null for a packet that only clears the screen, or that is damaged.
  PacketPtr convert(const AVPacket& packet) {
    constexpr int kMaxBytes = 1 << 16;
    AVSubtitle subtitle{};
    int has_subtitle = 0;
    int result = avcodec_decode_subtitle2(decoder_.get(), &subtitle, &has_subtitle,
                                          const_cast<AVPacket*>(&packet));
    const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> owned(&subtitle, avsubtitle_free);
    if (result >= 0 && subtitle.num_rects == 0) return nullptr;
    PacketPtr converted = new_packet();
    if (result >= 0) result = av_new_packet(converted.get(), kMaxBytes);
    if (result >= 0)
      result = avcodec_encode_subtitle(encoder_.get(), converted->data, kMaxBytes, &subtitle);
    if (result < 0) {
      route_.control.warn("a subtitle in ", route_.describe(),
                          " is left out: ", error_text(result));
      return nullptr;
    }
    av_shrink_packet(converted.get(), result);
    return converted;
  }

  TrackRoute route_;
  CodecPtr decoder_;
  CodecPtr encoder_;
  AVStream& output_;
};

}  // namespace

std::unique_ptr<Track> open_subtitle_track(const TrackRoute& route) {
  const AVCodecID codec = route.input.codecpar->codec_id;
  if (avformat_query_codec(route.muxer.format().oformat, codec, FF_COMPLIANCE_NORMAL) == 1)
    return std::make_unique<SubtitleTrack>(route);

  const AVCodec* from = avcodec_find_decoder(codec);
  const AVCodec* to = avcodec_find_encoder(route.muxer.container().text_codec);
  if (from == nullptr || to == nullptr ||
      (avcodec_descriptor_get(codec)->props & AV_CODEC_PROP_TEXT_SUB) == 0) {
    route.control.warn(route.describe(), " is left out, since ", route.muxer.name(),
                       " can't hold such subtitles");
    return nullptr;
  }
  CodecPtr decoder = new_decoder(*from, route.input);
  checked(avcodec_open2(decoder.get(), nullptr, nullptr), "can't decode ", route.describe());
  CodecPtr encoder(allocated(avcodec_alloc_context3(to)));
  encoder->time_base = {1, 1000};
  // Text passes between the two as ASS events, whose styles are in this header.
  encoder->subtitle_header_size = decoder->subtitle_header_size;
  encoder->subtitle_header =
      static_cast<uint8_t*>(allocated(av_mallocz(decoder->subtitle_header_size + 1)));
  std::copy_n(decoder->subtitle_header, decoder->subtitle_header_size, encoder->subtitle_header);
  checked(avcodec_open2(encoder.get(), nullptr, nullptr), "can't convert ", route.describe());
  return std::make_unique<SubtitleTrack>(route, std::move(decoder), std::move(encoder));
}

}  // namespace cudafx::apply
