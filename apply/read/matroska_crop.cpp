#include "read/matroska_crop.h"

#include <bit>
#include <map>

namespace cudafx::apply {
namespace {

// EBML IDs, from RFC 9559.
constexpr uint64_t kSegment = 0x18538067, kTracks = 0x1654AE6B, kTrackEntry = 0xAE, kVideo = 0xE0;
constexpr uint64_t kTrackType = 0x83, kDisplayWidth = 0x54B0, kDisplayHeight = 0x54BA;
constexpr uint64_t kCropTop = 0x54BB, kCropBottom = 0x54AA, kCropLeft = 0x54CC, kCropRight = 0x54DD;
constexpr uint64_t kVideoTrackType = 1;

// The short elements of a TrackEntry, as unsigned integers by ID.
using TrackEntry = std::map<uint64_t, uint64_t>;

uint64_t append_bytes(AVIOContext& bytes, uint64_t value, uint64_t count) {
  for (; count > 0; --count) value = value << 8 | avio_r8(&bytes);
  return value;
}

// Reads a variable-length integer with its length marker, which is the highest set bit. Returns 0
// at the end of the file, and for an invalid one.
uint64_t read_vint(AVIOContext& bytes) {
  const auto first = static_cast<uint8_t>(avio_r8(&bytes));
  return first != 0 ? append_bytes(bytes, first, std::countl_zero(first)) : 0;
}

// An ID has one meaning at every depth, so the walk needs no stack: it enters the masters that lead
// to a track's Video element, and skips all others. Clusters are among those, since an editor moves
// the track headers to the end of the file when they grow.
std::vector<TrackEntry> read_track_entries(AVIOContext& bytes, int64_t end) {
  std::vector<TrackEntry> entries;
  while (avio_tell(&bytes) < end) {
    const uint64_t id = read_vint(bytes);
    const uint64_t marked_size = read_vint(bytes);
    if (id == 0 || marked_size == 0) break;
    const auto size = static_cast<int64_t>(marked_size - std::bit_floor(marked_size));
    if (id == kTracks) end = std::min(end, avio_tell(&bytes) + size);
    if (id == kTrackEntry) entries.emplace_back();
    if (id == kSegment || id == kTracks || id == kTrackEntry || id == kVideo) continue;
    if (!entries.empty() && size <= 8) {
      entries.back()[id] = append_bytes(bytes, 0, size);
    } else if (size >= end - avio_tell(&bytes) || avio_skip(&bytes, size) < 0) {
      break;
    }
  }
  return entries;
}

// DisplayWidth and DisplayHeight describe the cropped picture, but FFmpeg has compared them with
// the whole one. A crop that leaves nothing is ignored.
Crop apply_crop(TrackEntry& entry, AVStream& stream) {
  const auto side = [&](uint64_t id) {
    return static_cast<uint32_t>(std::min<uint64_t>(entry[id], INT32_MAX));
  };
  const Crop crop{side(kCropTop), side(kCropBottom), side(kCropLeft), side(kCropRight)};
  const int width = stream.codecpar->width, height = stream.codecpar->height;
  if (!crop.fits(width, height)) return {};
  AVRational& ratio = stream.sample_aspect_ratio;
  if (entry.contains(kDisplayWidth))
    ratio = av_mul_q(ratio, {width, width - static_cast<int>(crop.left + crop.right)});
  if (entry.contains(kDisplayHeight))
    ratio = av_mul_q(ratio, {height - static_cast<int>(crop.top + crop.bottom), height});
  return crop;
}

}  // namespace

std::vector<Crop> read_matroska_crops(AVFormatContext& format) {
  if (kFfmpegReadsCrop || format.iformat != av_find_input_format("matroska")) return {};
  // Input that can't seek still has its header in FFmpeg's buffer, and must not be read beyond it.
  AVIOContext& bytes = *format.pb;
  const int64_t position = avio_tell(&bytes);
  const int64_t end = (bytes.seekable & AVIO_SEEKABLE_NORMAL) != 0 ? avio_size(&bytes) : position;
  if (avio_seek(&bytes, 0, SEEK_SET) < 0) return {};
  std::vector<TrackEntry> entries = read_track_entries(bytes, end);
  checked(static_cast<int>(std::min<int64_t>(avio_seek(&bytes, position, SEEK_SET), 0)),
          "can't return to the first Matroska cluster");

  // FFmpeg's video streams are in the order of the video tracks, and attached pictures follow them.
  std::erase_if(entries, [](TrackEntry& entry) { return entry[kTrackType] != kVideoTrackType; });
  std::vector<Crop> crops(format.nb_streams);
  auto entry = entries.begin();
  for (AVStream* stream : std::span(format.streams, format.nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && entry != entries.end())
      crops[stream->index] = apply_crop(*entry++, *stream);
  }
  return crops;
}

}  // namespace cudafx::apply
