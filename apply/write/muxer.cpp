#include "write/muxer.h"

#include <algorithm>

namespace cudafx::apply {
namespace {

// The most bytes that a container adds to a packet, in its framing and in the index.
constexpr int64_t kMaxPacketOverhead = 128;
constexpr int64_t kReservationStep = 64 << 10;

constexpr std::array kMp4Sound{AV_CODEC_ID_AAC,  AV_CODEC_ID_MP3,  AV_CODEC_ID_AC3,
                               AV_CODEC_ID_EAC3, AV_CODEC_ID_ALAC, AV_CODEC_ID_OPUS};
constexpr std::array kMovSound{AV_CODEC_ID_AAC,       AV_CODEC_ID_MP3,       AV_CODEC_ID_AC3,
                               AV_CODEC_ID_ALAC,      AV_CODEC_ID_PCM_S16LE, AV_CODEC_ID_PCM_S16BE,
                               AV_CODEC_ID_PCM_S24LE, AV_CODEC_ID_PCM_S24BE, AV_CODEC_ID_PCM_S32LE,
                               AV_CODEC_ID_PCM_F32LE};
constexpr std::array kMkvSound{AV_CODEC_ID_AAC,       AV_CODEC_ID_MP2,       AV_CODEC_ID_MP3,
                               AV_CODEC_ID_AC3,       AV_CODEC_ID_EAC3,      AV_CODEC_ID_DTS,
                               AV_CODEC_ID_TRUEHD,    AV_CODEC_ID_FLAC,      AV_CODEC_ID_ALAC,
                               AV_CODEC_ID_OPUS,      AV_CODEC_ID_VORBIS,    AV_CODEC_ID_PCM_S16LE,
                               AV_CODEC_ID_PCM_S16BE, AV_CODEC_ID_PCM_S24LE, AV_CODEC_ID_PCM_S24BE,
                               AV_CODEC_ID_PCM_S32LE, AV_CODEC_ID_PCM_F32LE};

constexpr std::array kContainers{Container{"mp4", "mp4", kMp4Sound, AV_CODEC_ID_MOV_TEXT},
                                 Container{"mov", "mov", kMovSound, AV_CODEC_ID_MOV_TEXT},
                                 Container{"mkv", "matroska", kMkvSound, AV_CODEC_ID_ASS}};

}  // namespace

const Container* Container::named(const std::string& extension) {
  const auto* found = std::ranges::find(kContainers, extension, &Container::extension);
  return found != kContainers.end() ? found : nullptr;
}

Muxer::Muxer(const Container& container, const PendingFile& file)
    : container_(container), file_(file) {
  AVFormatContext* format = nullptr;
  check(avformat_alloc_output_context2(&format, nullptr, container.muxer, nullptr));
  format_.reset(format);
  format->opaque = &log_;
  check(avio_open(&format->pb, ("file:" + file.path().string()).c_str(), AVIO_FLAG_WRITE));
}

void Muxer::close(AVFormatContext* format) {
  avio_closep(&format->pb);
  avformat_free_context(format);
}

void Muxer::check(int result) {
  if (result >= 0) return;
  const bool is_disks_fault = format_ && format_->pb != nullptr && format_->pb->error < 0;
  throw Error(Cause::Input, "can't write ", name(), ": ",
              is_disks_fault ? error_text(format_->pb->error) : log_.take_or_describe(result));
}

// An ordinary MP4 is useless without the index at its end. So a recording either keeps disk space
// reserved for that, or is fragmented, which fewer players can seek in.
void Muxer::start(Recording recording) {
  const std::scoped_lock lock(mutex_);
  Options options;
  if (recording == Recording::NotLive && file_.reserve(0, kReservationStep) == 0) {
    needed_ = reserved_ = kReservationStep;  // for the header and the fixed part of the trailer
  } else if (recording != Recording::No) {
    options.set("movflags", "delay_moov+default_base_moof");
    options.set("frag_duration", AV_TIME_BASE);
    // Matroska too then writes what it has every second.
    options.set("cluster_time_limit", 1000);
    format_->max_interleave_delta = AV_TIME_BASE;
    format_->flush_packets = 1;
  }
  check(avformat_write_header(format_.get(), options.get()));
  has_started_ = true;
  last_dts_.assign(format_->nb_streams, INT64_MIN);
  for (const PacketPtr& packet : std::exchange(waiting_, {})) send(*packet);
}

void Muxer::write(PacketPtr packet, AVRational time_base, const AVStream& stream) {
  packet->stream_index = stream.index;
  packet->time_base = time_base;
  const std::scoped_lock lock(mutex_);
  if (has_started_) return send(*packet);
  waiting_.push_back(std::move(packet));
}

// The header has set the stream's time base. Rounding to it, or a fault in the input, may leave two
// packets with one decoding time, which muxers refuse.
void Muxer::send(AVPacket& packet) {
  if (reserved_ > 0 && !reserve_space_for(packet)) return;
  const AVRational time_base = format_->streams[packet.stream_index]->time_base;
  av_packet_rescale_ts(&packet, std::exchange(packet.time_base, time_base), time_base);
  int64_t& last_dts = last_dts_[packet.stream_index];
  last_dts = packet.dts = std::max(packet.dts, last_dts + 1);
  packet.pts = std::max(packet.pts, packet.dts);
  check(av_interleaved_write_frame(format_.get(), &packet));
}

// Throws when the disk is full, and from then on returns false, so that the file has no gap.
bool Muxer::reserve_space_for(const AVPacket& packet) {
  if (is_full_) return false;
  needed_ += packet.size + kMaxPacketOverhead;
  if (needed_ <= reserved_) return true;
  const int64_t more = needed_ - reserved_ + kReservationStep;
  if (const int error = file_.reserve(reserved_, more); error != 0) {
    is_full_ = true;
    throw Error(Cause::Input, "can't write ", name(), ": ", g_strerror(error));
  }
  reserved_ += more;
  return true;
}

void Muxer::finish() {
  check(av_write_trailer(format_.get()));
  check(avio_closep(&format_->pb));
  if (reserved_ > 0) file_.release_reserved_space();
}

}  // namespace cudafx::apply
