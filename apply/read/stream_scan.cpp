#include "read/stream_scan.h"

namespace cudafx::apply {
namespace {

bool decodes_as_interlaced(AVCodecContext& decoder, const AVPacket& keyframe) {
  const FramePtr frame = new_frame();
  const bool is_decoded = avcodec_send_packet(&decoder, &keyframe) >= 0 &&
                          avcodec_send_packet(&decoder, nullptr) >= 0 &&
                          avcodec_receive_frame(&decoder, frame.get()) >= 0;
  avcodec_flush_buffers(&decoder);
  return is_decoded && field_order_of(*frame) != FieldOrder::Progressive;
}

}  // namespace

StreamScan::StreamScan(std::span<AVStream* const> streams) {
  for (const AVStream* stream : streams) {
    if (!applies_to(*stream) || stream->discard == AVDISCARD_ALL) continue;
    const AVCodecID id = stream->codecpar->codec_id;
    if (id == AV_CODEC_ID_AAC) {
      adts_[stream->index] = std::nullopt;
    } else if (const AVCodec* codec = avcodec_find_decoder(id)) {
      Video video{{av_parser_init(id), av_parser_close}, new_decoder(*codec, *stream)};
      if (!video.parser || avcodec_open2(video.decoder.get(), nullptr, nullptr) < 0) continue;
      video.parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
      video_.emplace(stream->index, std::move(video));
    }
  }
}

// AAC in any other framing has its one configuration in the extradata.
bool StreamScan::applies_to(const AVStream& stream) {
  const AVCodecID id = stream.codecpar->codec_id;
  return id == AV_CODEC_ID_H264 || id == AV_CODEC_ID_MPEG2VIDEO ||
         (id == AV_CODEC_ID_AAC && stream.codecpar->extradata_size == 0);
}

void StreamScan::add(const AVPacket& packet) {
  const int index = packet.stream_index;
  if (packet.size < 4) return;
  if (const auto adts = adts_.find(index); adts != adts_.end()) {
    // These bits are the profile, the sample rate and the channel configuration.
    const int configuration = (packet.data[2] << 8 | packet.data[3]) & 0xFDC0;
    if (!adts->second) adts->second = configuration;
    if (packet.data[0] == 0xFF && adts->second == configuration) return;
    changing_.insert(index);
    adts_.erase(adts);
  } else if (const auto video = video_.find(index); video != video_.end()) {
    const FieldOrder order = field_order_of(video->second, packet);
    if (order == FieldOrder::Progressive) return;
    field_orders_[index] = order;
    video_.erase(video);
  }
}

FieldOrder StreamScan::field_order(const AVStream& stream) const {
  const auto found = field_orders_.find(stream.index);
  return found != field_orders_.end() ? found->second : FieldOrder::Progressive;
}

// The parser is exact for MPEG-2, and for H.264's field pictures. But it also reports a field order
// for two kinds of progressive H.264: frames whose two picture order counts differ, which the
// decoder tells apart, and soft telecine, in which every other frame repeats a field. So interlaced
// H.264 frames are a run without repeated fields, from a keyframe that decodes as interlaced.
FieldOrder StreamScan::field_order_of(Video& video, const AVPacket& packet) {
  constexpr int kMinInterlacedRun = 8;
  AVCodecParserContext& parser = *video.parser;
  uint8_t* data = nullptr;
  int size = 0;
  av_parser_parse2(&parser, video.decoder.get(), &data, &size, packet.data, packet.size, packet.pts,
                   packet.dts, packet.pos);
  if (parser.picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD) return FieldOrder::TopFirst;
  if (parser.picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD) return FieldOrder::BottomFirst;
  const FieldOrder order = parser.field_order == AV_FIELD_TT   ? FieldOrder::TopFirst
                           : parser.field_order == AV_FIELD_BB ? FieldOrder::BottomFirst
                                                               : FieldOrder::Progressive;
  if (video.decoder->codec_id == AV_CODEC_ID_MPEG2VIDEO) return order;

  const bool repeats_field = parser.repeat_pict > 1;
  const bool extends_run =
      order != FieldOrder::Progressive && !repeats_field &&
      (video.interlaced_run > 0 ||
       (parser.key_frame == 1 && decodes_as_interlaced(*video.decoder, packet)));
  video.interlaced_run = extends_run ? video.interlaced_run + 1 : 0;
  return video.interlaced_run == kMinInterlacedRun ? order : FieldOrder::Progressive;
}

}  // namespace cudafx::apply
