// The audio and subtitle tracks, which go from an input to an output without passing GStreamer.
#pragma once

#include "read/demuxer.h"
#include "write/muxer.h"

namespace cudafx::apply {

class Track {
 public:
  Track() = default;
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;
  virtual ~Track() = default;

  virtual void write(const AVPacket& packet) = 0;
  virtual void finish() {}
};

// Where a track comes from and where it goes.
struct TrackRoute {
  Demuxer& demuxer;
  const AVStream& input;
  Muxer& muxer;
  Control& control;

  // For messages, such as "track 1 of in.mp4 (aac)".
  std::string describe() const;
  // Adds the output's stream, with the input's language and flags and none of its other tags.
  AVStream& add_stream(const AVCodecParameters& parameters, AVRational time_base) const;
  AVStream& add_stream(const AVCodecContext& encoder) const;
};

// Both copy the track if the container takes it, and else convert it. They return null, with a
// warning, if neither can be done.
std::unique_ptr<Track> open_sound_track(const TrackRoute& route);
std::unique_ptr<Track> open_subtitle_track(const TrackRoute& route);

}  // namespace cudafx::apply
