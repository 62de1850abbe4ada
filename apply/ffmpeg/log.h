// Captures FFmpeg's log, which is the only place where it says why a codec won't open, and often
// the only sign that a file is damaged.
#pragma once

#include <gst/gst.h>

#include <string>

GST_DEBUG_CATEGORY_EXTERN(cudafx_apply_debug);

namespace cudafx::apply {

// Sends FFmpeg's log to GStreamer's, and each line to the LogCapture of the context that logged it.
void capture_ffmpeg_log();

// Keeps the first line that is logged by any format or codec context whose `opaque` points to it.
class LogCapture {
 public:
  // It ignores lines that are less severe than `level`, which is one of AV_LOG_*.
  explicit LogCapture(int level);
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  // Returns the first line since the last call, or an empty string.
  std::string take();
  // Like take(), but falls back on the description of a failed call's error code.
  std::string take_or_describe(int result);

 private:
  friend void capture_ffmpeg_log();

  int level_;
  std::string first_;
};

}  // namespace cudafx::apply
