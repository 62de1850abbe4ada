// The packets of a file or a URL, on one continuous timeline that starts at 0.
#pragma once

#include <optional>
#include <vector>

#include "control.h"
#include "ffmpeg/av.h"
#include "ffmpeg/log.h"
#include "read/stream_scan.h"

namespace cudafx::apply {

class Demuxer {
 public:
  // A file may refer to other files, as a playlist does, but never to a URL.
  Demuxer(const std::string& name, Control& control);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  // The name for messages, in which a URL has no password.
  const std::string& name() const { return name_; }
  AVFormatContext& format() const { return *format_; }
  // The streams that were found on opening. Packets of later ones are skipped, with a warning.
  std::span<AVStream* const> streams() const { return {format_->streams, clocks_.size()}; }
  bool is_url() const { return is_url_; }
  // Whether it is a stream that has no end of its own, such as a camera's.
  bool is_live() const { return is_url_ && duration() == 0; }
  // In nanoseconds, or 0 if that is unknown.
  int64_t duration() const;
  // Where the timeline starts in the file's own time, in nanoseconds.
  int64_t origin() const { return origin_; }
  Crop crop_of(const AVStream& stream) const;

  // The first call reads the whole file once, without moving this demuxer. A URL can't be scanned.
  const StreamScan& scan();

  // The next packet, or null at the end or after a stop. Damage draws a warning. A failure to read,
  // or a connection that is lost, throws.
  PacketPtr read();

  // A listener is called with each packet that read() returns.
  using Listener = std::function<void(const AVStream&, const AVPacket&)>;
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  // Reads packets only to pass them to the listeners, up to that time in nanoseconds.
  void read_until(int64_t time);

  // Warns of the first damage only, since one fault often causes hundreds of errors.
  void report_damage(const std::string& what);

 private:
  // All times are in nanoseconds.
  struct Clock {
    int64_t shift;                      // from a stream's own time to the timeline
    std::optional<int64_t> expected{};  // the decoding time of its next packet, on the timeline
  };

  using FormatPtr = std::unique_ptr<AVFormatContext, AvDeleter<avformat_close_input>>;

  int open(FormatPtr& format, const std::string& url, LogCapture* log);
  bool should_abort();
  void correct_discontinuity(Clock& clock, int64_t dts, int64_t duration);
  void place_on_timeline(AVPacket& packet);
  void handle_end_of_input(int result);
  void warn_if_cut_short();

  std::string name_;
  Control& control_;
  bool is_url_;
  int64_t last_activity_;  // by the monotonic clock
  bool has_timed_out_ = false;
  LogCapture log_{AV_LOG_ERROR};
  FormatPtr format_;
  std::vector<Crop> matroska_crops_;  // by stream
  std::optional<StreamScan> scan_;
  std::vector<Listener> listeners_;

  int64_t origin_ = 0;
  int64_t latest_shift_ = 0;
  std::vector<Clock> clocks_;  // by stream
  int64_t position_ = 0;       // the latest end of any packet
  bool has_ended_ = false;
  bool is_damaged_ = false;
};

}  // namespace cudafx::apply
