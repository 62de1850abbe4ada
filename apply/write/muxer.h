// A container, which takes packets from several threads.
#pragma once

#include <mutex>
#include <vector>

#include "ffmpeg/av.h"
#include "ffmpeg/log.h"
#include "write/writer.h"

namespace cudafx::apply {

struct Container {
  const char* extension;
  const char* muxer;
  // The audio codecs that players reliably support in this container. FFmpeg would store more.
  std::span<const AVCodecID> sound_codecs;
  AVCodecID text_codec;  // for subtitles that it doesn't take as they are

  // Null if the extension is not a container's.
  static const Container* named(const std::string& extension);
};

class Muxer {
 public:
  Muxer(const Container& container, const PendingFile& file);

  const Container& container() const { return container_; }
  const std::string& name() const { return file_.name(); }
  AVFormatContext& format() const { return *format_; }
  AVStream& add_stream() { return *allocated(avformat_new_stream(format_.get(), nullptr)); }

  // Writes the header, which needs the video's first frame, and then the packets queued before it.
  void start(Recording recording);
  void write(PacketPtr packet, AVRational time_base, const AVStream& stream);
  void finish();

 private:
  static void close(AVFormatContext* format);
  void check(int result);
  void send(AVPacket& packet);
  bool reserve_space_for(const AVPacket& packet);

  const Container& container_;
  const PendingFile& file_;
  LogCapture log_{AV_LOG_ERROR};
  std::unique_ptr<AVFormatContext, decltype(&close)> format_{nullptr, close};

  std::mutex mutex_;
  bool has_started_ = false;
  std::vector<PacketPtr> waiting_;
  std::vector<int64_t> last_dts_;  // by stream

  // In bytes from the start of the file. Nothing is reserved while `reserved_` is 0.
  int64_t needed_ = 0;
  int64_t reserved_ = 0;
  bool is_full_ = false;
};

}  // namespace cudafx::apply
