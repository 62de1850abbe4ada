#include "read/video_track.h"

extern "C" {
#include <libavutil/dovi_meta.h>
#include <libavutil/parseutils.h>
}

#include <algorithm>
#include <cmath>

namespace cudafx::apply {
namespace {

using DisplayMatrix = std::array<int32_t, 9>;

bool is_among(const AVStream& track, std::initializer_list<AVCodecID> codecs) {
  return std::ranges::count(codecs, track.codecpar->codec_id) > 0;
}

// FFmpeg also offers an album's cover as video, and any text file as ANSI art.
bool is_video(const AVStream& track) {
  return track.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (track.disposition & AV_DISPOSITION_ATTACHED_PIC) == 0 &&
         !is_among(track,
                   {AV_CODEC_ID_ANSI, AV_CODEC_ID_BINTEXT, AV_CODEC_ID_XBIN, AV_CODEC_ID_IDF});
}

// Matroska keeps a track's length in a tag.
bool is_much_shorter_than_file(const Demuxer& demuxer, const AVStream& track) {
  int64_t microseconds = 0;
  if (av_parse_time(&microseconds, tag_of(track, "DURATION").c_str(), 1) < 0) {
    if (track.duration <= 0) return false;
    microseconds = av_rescale_q(track.duration, track.time_base, kMicrosecond);
  }
  return microseconds < demuxer.format().duration / 10;
}

// The matrix takes (x, y) to (a x + c y, b x + d y), where y points down.
GstVideoOrientationMethod orientation_of(const DisplayMatrix& matrix, Control& control) {
  const double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
  if (min(std::abs(a), std::abs(b)) > max(std::abs(a), std::abs(b)) / 50)
    control.warn("the video is tagged as tilted, and is turned by the nearest right angle only");
  if (std::abs(a) >= std::abs(b)) {
    if (a >= 0) return d >= 0 ? GST_VIDEO_ORIENTATION_IDENTITY : GST_VIDEO_ORIENTATION_VERT;
    return d >= 0 ? GST_VIDEO_ORIENTATION_HORIZ : GST_VIDEO_ORIENTATION_180;
  }
  if (b > 0) return c > 0 ? GST_VIDEO_ORIENTATION_UL_LR : GST_VIDEO_ORIENTATION_90R;
  return c > 0 ? GST_VIDEO_ORIENTATION_90L : GST_VIDEO_ORIENTATION_UR_LL;
}

// Other profiles of Dolby Vision have a base layer that is plain HDR10, HLG or SDR.
void refuse_incompatible_dolby_vision(const Demuxer& demuxer, const AVStream& track) {
  const auto* dolby = side_data<AVDOVIDecoderConfigurationRecord>(track, AV_PKT_DATA_DOVI_CONF);
  if (dolby != nullptr && dolby->dv_profile >= 5 && dolby->dv_bl_signal_compatibility_id == 0) {
    throw Error(Cause::Input, demuxer.name(), " is Dolby Vision profile ", +dolby->dv_profile,
                ", whose colours are right only after Dolby's own reshaping; convert it to HDR10");
  }
}

// A broadcast may hold several programmes, and a playlist several renditions, each with its own
// sound.
void keep_only_program_of(const Demuxer& demuxer, const AVStream& video) {
  const AVProgram* program = av_find_program_from_stream(&demuxer.format(), nullptr, video.index);
  if (program == nullptr) return;
  const std::span members(program->stream_index, program->nb_stream_indexes);
  for (AVStream* track : demuxer.streams()) {
    if (std::ranges::count(members, track->index) == 0 &&
        av_find_program_from_stream(&demuxer.format(), nullptr, track->index) != nullptr)
      track->discard = AVDISCARD_ALL;
  }
}

}  // namespace

AVStream& choose_video_track(const Demuxer& demuxer, Control& control) {
  std::vector<AVStream*> tracks;
  std::ranges::copy_if(demuxer.streams(), std::back_inserter(tracks),
                       [](const AVStream* track) { return is_video(*track); });
  if (tracks.empty()) {
    const bool has_sound = std::ranges::any_of(demuxer.streams(), [](const AVStream* track) {
      return track->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    });
    throw Error(Cause::Input, demuxer.name(), has_sound ? " has only sound, and" : " holds",
                " no video or picture");
  }

  // Cover art may be stored as an ordinary video track, and even as the default one.
  const auto rank = [&](const AVStream* track) {
    return std::tuple(!is_much_shorter_than_file(demuxer, *track),
                      !is_among(*track, {AV_CODEC_ID_MJPEG, AV_CODEC_ID_PNG}),
                      (track->disposition & AV_DISPOSITION_DEFAULT) != 0,
                      int64_t{track->codecpar->width} * track->codecpar->height);
  };
  AVStream& chosen = **std::ranges::max_element(tracks, {}, rank);
  if (tracks.size() > 1) {
    control.warn(demuxer.name(), " has ", tracks.size(), " video tracks, and only track ",
                 chosen.index, " is read, which is ", chosen.codecpar->width, 'x',
                 chosen.codecpar->height);
  }
  keep_only_program_of(demuxer, chosen);
  check_size(demuxer.name(), {chosen.codecpar->width, chosen.codecpar->height});
  refuse_incompatible_dolby_vision(demuxer, chosen);
  if (side_data<uint8_t>(chosen, AV_PKT_DATA_SPHERICAL) != nullptr)
    control.note("the 360° projection of ", demuxer.name(),
                 " is left out, so players show it flat");
  return chosen;
}

const AVCodec& decoder_for(const Demuxer& demuxer, const AVStream& track) {
  const AVCodecID id = track.codecpar->codec_id;
  const AVCodec* decoder = avcodec_find_decoder(id);
  // FFmpeg's own VP8 and VP9 decoders ignore alpha, and would show what was erased.
  if (tag_of(track, "alpha_mode") == "1" && is_among(track, {AV_CODEC_ID_VP8, AV_CODEC_ID_VP9}))
    decoder = avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  if (decoder == nullptr) {
    throw Error(Cause::Input, "this FFmpeg has no decoder for the video of ", demuxer.name(), " (",
                avcodec_get_name(id), ')');
  }
  return *decoder;
}

Framing framing_of(const Demuxer& demuxer, const AVStream& track, const AVFrame& first,
                   Control& control) {
  Framing framing;
  if (const Crop crop = demuxer.crop_of(track); crop.fits(first.width, first.height)) {
    framing = {static_cast<int>(crop.top), static_cast<int>(crop.bottom),
               static_cast<int>(crop.left), static_cast<int>(crop.right)};
  }
  const auto* matrix = side_data<DisplayMatrix>(track, AV_PKT_DATA_DISPLAYMATRIX);
  if (matrix == nullptr) matrix = side_data<DisplayMatrix>(first, AV_FRAME_DATA_DISPLAYMATRIX);
  if (matrix != nullptr) framing.orientation = orientation_of(*matrix, control);
  return framing;
}

}  // namespace cudafx::apply
