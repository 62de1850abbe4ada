// FFmpeg says in its log alone why a codec won't open, and often that a file is damaged.
#pragma once

#include <gst/gst.h>

#include <string>

GST_DEBUG_CATEGORY_EXTERN(cudafx_apply_debug);

namespace cudafx::apply {

// Sends FFmpeg's log to GStreamer's, and to the Complaints that each line concerns.
void capture_ffmpeg_log();

// Listens to each format or codec context whose `opaque` points to it.
class Complaints {
 public:
  // Lines that are less grave than `level`, which is one of AV_LOG_*, don't count.
  explicit Complaints(int level);
  Complaints(const Complaints&) = delete;
  Complaints& operator=(const Complaints&) = delete;
  ~Complaints();

  // The first complaint since the last call, or an empty string.
  std::string take();
  // The same, or else the meaning of a failed call's result.
  std::string take_or(int result);

 private:
  friend void capture_ffmpeg_log();

  int level_;
  std::string first_;
};

}  // namespace cudafx::apply
