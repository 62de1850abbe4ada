// Finds what an encoder or a muxer must know before its first packet, but only later packets show.
// It looks at packet headers, and decodes next to nothing.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "ffmpeg/av.h"

namespace cudafx::apply {

class StreamScan {
 public:
  explicit StreamScan(std::span<AVStream* const> streams);

  // Whether a scan has anything to find in the stream: AAC with ADTS headers, MPEG-2 video or
  // H.264.
  static bool applies_to(const AVStream& stream);

  // Takes the file's packets in order, for as long as it is not complete.
  void add(const AVPacket& packet);
  bool is_complete() const { return adts_.empty() && video_.empty(); }

  // Whether the ADTS headers change their profile, sample rate or channel configuration.
  bool changes_layout(const AVStream& stream) const { return changing_.contains(stream.index); }
  // That of the first interlaced frame, if there is one.
  FieldOrder field_order(const AVStream& stream) const;

 private:
  struct Video {
    std::unique_ptr<AVCodecParserContext, decltype(&av_parser_close)> parser;
    CodecPtr decoder;
    int interlaced_run = 0;  // in frames
  };

  static FieldOrder field_order_of(Video& video, const AVPacket& packet);

  // All are by stream index. A stream leaves the first two once its answer is known.
  std::map<int, std::optional<int>> adts_;  // the configuration in the first header
  std::map<int, Video> video_;
  std::set<int> changing_;
  std::map<int, FieldOrder> field_orders_;
};

}  // namespace cudafx::apply
