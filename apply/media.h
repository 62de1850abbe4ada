// What a file holds.
#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "core/geometry.h"
#include "handles.h"

namespace cudafx::apply {

struct Sound {
  std::string stream_id;
  std::string type;  // as caps that name no more than the codec
  int channels = 0;
  bool has_positions = false;
};

struct Media {
  std::string uri;
  GstClockTime duration = 0;  // 0 if it is unknown
  std::vector<Sound> sounds;

  std::optional<std::string> video_id;
  Size size;   // once it is upright
  Size pixel;  // its shape, likewise
  GstVideoOrientationMethod turn = GST_VIDEO_ORIENTATION_IDENTITY;
  bool is_picture = false;

  // Both throw if GStreamer can't read the file, and the second also if it has no video.
  static Media of(const std::string& path);
  static Media of_video(const std::string& path);
};

// Changes which elements GStreamer picks for a file, where its own choice goes wrong.
void correct_ranks();

}  // namespace cudafx::apply
