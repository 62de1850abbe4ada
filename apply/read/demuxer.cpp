#include "read/demuxer.h"

extern "C" {
#include <libavutil/opt.h>
}

#include <cmath>
#include <filesystem>

#include "read/matroska_crop.h"
#include "read/reader.h"

namespace cudafx::apply {
namespace {

constexpr int kTimeoutSeconds = 10;
// A demuxer that fails this often in a row has stopped making progress.
constexpr int kMaxConsecutiveErrors = 100;
constexpr int64_t kSecond = kNanosecond.den;
// A longer gap between timestamps is treated as a discontinuity.
constexpr int64_t kMaxGap = 10 * kSecond;

std::string without_password(const std::string& url) {
  const size_t user = url.find("://") + 3;
  const size_t at = url.rfind('@', url.find('/', user));
  return at == std::string::npos ? url : url.substr(0, user) + url.substr(at + 1);
}

// In some versions, such as 6.1.2, FFmpeg's DASH demuxer opens URLs whatever protocols are allowed.
std::string all_formats_except_dash() {
  std::string names;
  void* place = nullptr;
  while (const AVInputFormat* format = av_demuxer_iterate(&place)) {
    if (std::string_view(format->name) != "dash") names += concat(format->name, ',');
  }
  return names;
}

// For a refused protocol or format, FFmpeg's message is just a list of all those that are allowed.
std::string explain_log_line(const std::string& logged) {
  if (!g_regex_match_simple("not on whitelist|://", logged.c_str(), G_REGEX_RAW, {})) return logged;
  return "it points to a URL, or is a DASH manifest and may do so; only a URL that is itself the "
         "input is opened";
}

// Whether av_read_frame() may succeed again after this error.
bool is_transient(int result) {
  return result == AVERROR_INVALIDDATA || result == AVERROR(EAGAIN);
}

double seconds(int64_t nanoseconds) {
  return std::round(static_cast<double>(nanoseconds) / 1e8) / 10;
}

}  // namespace

Demuxer::Demuxer(const std::string& name, Control& control)
    : control_(control), is_url_(local_path(name).empty()), last_activity_(g_get_monotonic_time()) {
  name_ = is_url_ ? without_password(name) : name;
  if (!is_url_ && !std::filesystem::is_regular_file(local_path(name)))
    throw Error(Cause::Input, "there is no file named ", name);
  int result = open(format_, is_url_ ? name : "file:" + local_path(name), &log_);
  AVFormatContext* format = format_.get();
  if (result >= 0) {
    matroska_crops_ = read_matroska_crops(*format);
    log_.take();  // Errors in a header that could still be read mean no loss.
    last_activity_ = g_get_monotonic_time();
    result = avformat_find_stream_info(format, nullptr);
  }
  if (control.stop() != Stop::No) throw Interrupted();
  if (result < 0 && should_abort())
    throw Error(Cause::Input, name_, " has not answered for ", kTimeoutSeconds, " seconds");
  if (result < 0) {
    const bool is_unreadable = is_url_ || result == AVERROR(EACCES);
    throw Error(
        Cause::Input, is_unreadable ? "can't open " : "", name_,
        is_unreadable ? ": " : " holds no video or picture that can be read: ",
        is_unreadable ? error_text(result) : explain_log_line(log_.take_or_describe(result)));
  }

  if (format->start_time != AV_NOPTS_VALUE)
    origin_ = av_rescale_q(format->start_time, kMicrosecond, kNanosecond);
  latest_shift_ = -origin_;
  clocks_.assign(format->nb_streams, {latest_shift_});
}

int Demuxer::open(FormatPtr& format, const std::string& url, LogCapture* log) {
  Options options;
  if (is_url_) {
    options.set("rtsp_flags", "prefer_tcp");  // UDP loses packets whenever the fragment is slow.
    options.set("rw_timeout", kTimeoutSeconds * AV_TIME_BASE);
    // A playlist that stays the same for this many reloads has ended.
    options.set("m3u8_hold_counters", 10);
  } else {
    options.set("protocol_whitelist", "file,crypto");
    options.set("format_whitelist", all_formats_except_dash());
    options.set("pattern_type", "none");  // "%d" in a name is not a sequence of pictures
    // A playlist without an end mark is read from its start, and is not watched for more.
    options.set("live_start_index", 0);
    options.set("m3u8_hold_counters", 3);
    // A track of a transport stream may begin long after the others.
    options.set("analyzeduration", 30 * AV_TIME_BASE);
    options.set("probesize", 50 << 20);
  }
  AVFormatContext* opened = allocated(avformat_alloc_context());
  opened->opaque = log;
  opened->interrupt_callback = {
      [](void* self) -> int { return static_cast<Demuxer*>(self)->should_abort(); }, this};
  const int result = avformat_open_input(&opened, url.c_str(), nullptr, options.get());
  format.reset(opened);
  return result;
}

Crop Demuxer::crop_of(const AVStream& stream) const {
  return std::cmp_less(stream.index, matroska_crops_.size()) ? matroska_crops_[stream.index]
                                                             : crop_side_data(stream);
}

// Damage and errors are left for read() to report when it gets there.
const StreamScan& Demuxer::scan() {
  if (scan_) return *scan_;
  GST_CAT_INFO(cudafx_apply_debug, "scanning %s", name_.c_str());
  StreamScan& result = scan_.emplace(streams());
  FormatPtr format;
  if (open(format, format_->url, nullptr) < 0) return result;
  for (int failures = 0;
       failures < kMaxConsecutiveErrors && !result.is_complete() && !should_abort();) {
    const PacketPtr packet = new_packet();
    const int status = av_read_frame(format.get(), packet.get());
    if (status < 0 && !is_transient(status)) break;
    failures = status < 0 ? failures + 1 : 0;
    if (status >= 0) result.add(*packet);
  }
  return result;
}

int64_t Demuxer::duration() const {
  return format_->duration > 0 ? av_rescale_q(format_->duration, kMicrosecond, kNanosecond) : 0;
}

// rw_timeout doesn't reach RTSP, whose camera may also keep the session alive and send no frames.
// A timeout is remembered, since an interrupted read may still return the packet that a parser
// held.
bool Demuxer::should_abort() {
  has_timed_out_ |= is_url_ && name_.starts_with("rtsp") &&
                    g_get_monotonic_time() - last_activity_ > kTimeoutSeconds * G_USEC_PER_SEC;
  return has_timed_out_ || control_.stop() != Stop::No;
}

PacketPtr Demuxer::read() {
  last_activity_ = g_get_monotonic_time();
  for (int failures = 0; !has_ended_;) {
    PacketPtr packet = new_packet();
    const int result = should_abort() ? AVERROR_EXIT : av_read_frame(format_.get(), packet.get());
    if (const std::string logged = log_.take(); !logged.empty() && control_.stop() == Stop::No)
      report_damage(logged);
    if (is_transient(result) && ++failures < kMaxConsecutiveErrors) {
      if (result == AVERROR_INVALIDDATA) report_damage(error_text(result));
    } else if (result < 0) {
      handle_end_of_input(result);
    } else if (const AVStream& stream = *format_->streams[packet->stream_index];
               std::cmp_less(stream.index, streams().size())) {
      if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) report_damage("a packet is incomplete");
      place_on_timeline(*packet);
      for (const Listener& listener : listeners_) listener(stream, *packet);
      return packet;
    } else if (const AVMediaType type = stream.codecpar->codec_type;
               type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_VIDEO) {
      control_.warn("track ", stream.index, " of ", name_, ", which is ",
                    av_get_media_type_string(type),
                    ", begins too late to be found, and is left out");
    }
  }
  return nullptr;
}

void Demuxer::read_until(int64_t time) {
  while (position_ < time && read()) {
  }
}

// The timestamps of a broadcast or a camera may jump, as where two recordings were joined. The
// first stream to jump is shifted so that it continues where it left off. Each of the others takes
// the same shift when it jumps, and so stays in sync.
void Demuxer::correct_discontinuity(Clock& clock, int64_t dts, int64_t duration) {
  const auto fits = [&](int64_t shift, int64_t overlap) {
    const int64_t time = av_sat_add64(dts, shift);
    return time >= av_sat_sub64(clock.expected.value_or(time), overlap) &&
           time <= av_sat_add64(position_, kMaxGap);
  };
  if (!clock.expected) {
    clock.shift = latest_shift_;
  } else if (!fits(clock.shift, kSecond / 10 + duration)) {
    if (clock.shift == latest_shift_ || !fits(latest_shift_, kSecond))
      latest_shift_ = av_sat_sub64(*clock.expected, dts);
    clock.shift = latest_shift_;
  }
  clock.expected = av_sat_add64(av_sat_add64(dts, clock.shift), duration);
}

void Demuxer::place_on_timeline(AVPacket& packet) {
  const AVStream& stream = *format_->streams[packet.stream_index];
  const auto nanoseconds = [&](int64_t time) {
    return av_rescale_q(time, stream.time_base, kNanosecond);
  };
  const AVMediaType type = stream.codecpar->codec_type;
  const bool is_continuous = type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO;
  const bool allows_discontinuities =
      (format_->iformat->flags & AVFMT_TS_DISCONT) != 0 || is_live();
  Clock& clock = clocks_[packet.stream_index];
  if (is_continuous && allows_discontinuities && packet.dts != AV_NOPTS_VALUE)
    correct_discontinuity(clock, nanoseconds(packet.dts), nanoseconds(packet.duration));
  const int64_t shift =
      av_rescale_q(is_continuous ? clock.shift : latest_shift_, kNanosecond, stream.time_base);
  for (int64_t* time : {&packet.pts, &packet.dts}) {
    if (*time == AV_NOPTS_VALUE) continue;
    *time = av_sat_add64(*time, shift);
    if (is_continuous || !allows_discontinuities)
      position_ = max(position_, nanoseconds(av_sat_add64(*time, packet.duration)));
  }
}

void Demuxer::handle_end_of_input(int result) {
  has_ended_ = true;
  if (control_.stop() != Stop::No) return;
  if (should_abort())
    throw Error(Cause::Input, name_, " has sent nothing for ", kTimeoutSeconds, " seconds");
  // RTSP has no byte stream whose end could be told from a broken connection.
  const AVIOContext* bytes = format_->pb;
  if (is_live() && bytes == nullptr) throw Error(Cause::Input, name_, " has dropped out");
  if (bytes != nullptr && bytes->error != AVERROR_EOF) checked(bytes->error, "can't read ", name_);
  if (result != AVERROR_EOF) report_damage(error_text(result));
  warn_if_cut_short();
}

void Demuxer::warn_if_cut_short() {
  // A transport stream states no duration.
  if (int64_t size = 0;
      !is_url_ &&
      av_opt_get_int(format_.get(), "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size) == 0 &&
      size > 0 && avio_size(format_->pb) % size != 0)
    report_damage("it ends in the middle of a packet");
  // Some files give the time of their end for their duration.
  constexpr int64_t kSlack = kSecond / 2;
  if (format_->duration_estimation_method != AVFMT_DURATION_FROM_BITRATE &&
      position_ < duration() - kSlack && std::abs(origin_ + position_ - duration()) > kSlack) {
    control_.warn(name_, " ends after ", seconds(position_), " of its ", seconds(duration()),
                  " seconds");
  }
}

void Demuxer::report_damage(const std::string& what) {
  if (std::exchange(is_damaged_, true)) return;
  control_.warn(name_, " is damaged, so some frames or sound may be wrong or missing: ", what);
}

}  // namespace cudafx::apply
