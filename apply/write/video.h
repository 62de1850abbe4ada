// The video track of a clip: GStreamer's frames, encoded.
#pragma once

#include <map>

#include "ffmpeg/pixels.h"
#include "write/encoders.h"
#include "write/muxer.h"

namespace cudafx::apply {

class VideoTrack {
 public:
  // Adds the track to the muxer. Throws if there is no encoder.
  VideoTrack(Muxer& muxer, const WriteOptions& options, Control& control);

  std::string caps() const { return caps_for(encoders_); }

  // Opens the first encoder that takes such frames, and describes the track to the muxer.
  void open(GstSample* first, std::shared_ptr<Gpu> gpu);
  bool is_open() const { return context_ != nullptr; }

  // The time is in nanoseconds.
  void write(GstBuffer* buffer, const GstVideoInfo& info, GstClockTime time);
  void finish();

 private:
  // Returns why the encoder didn't open, or an empty string if it did.
  std::string try_to_open(const Encoder& encoder, GstSample* first);
  FramePtr frame_of(GstBuffer* buffer, const GstVideoInfo& info);
  int64_t ticks_of(GstClockTime time) const;
  void add_captions(GstBuffer* buffer, AVFrame& frame) const;
  void encode(const AVFrame* frame);

  Muxer& muxer_;
  WriteOptions options_;
  Control& control_;
  std::vector<const Encoder*> encoders_;
  AVStream& output_;

  std::shared_ptr<Gpu> gpu_;
  const Encoder* encoder_ = nullptr;
  LogCapture log_{AV_LOG_WARNING};  // NVENC names its limits in warnings
  CodecPtr context_;
  FormatConverter converter_;

  // In the encoder's time base.
  int64_t first_time_ = 0;
  int64_t last_time_ = -1;
  std::map<int64_t, int64_t> durations_;  // of the frames in the encoder, by their times
  int64_t frames_ = 0;
};

}  // namespace cudafx::apply
