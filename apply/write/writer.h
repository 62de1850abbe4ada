// Frames from GStreamer, as a clip or a picture that takes its name only once it is complete.
#pragma once

#include <memory>

#include "control.h"
#include "handles.h"
#include "write/pending_file.h"

namespace cudafx::apply {

class Demuxer;
class Gpu;

struct WriteOptions {
  std::string fallback_format{};  // the extension for a name that has no known one
  int quality = 75;               // from 1 to 100
  bool keeps_hdr = false;
  bool keeps_text = false;  // subtitles, captions and chapters
  std::string encoder{};    // FFmpeg's name for it, or empty for the best one that opens
};

// A recording's frames can't be had again, so its file must play even if the disk fills up.
enum class Recording : uint8_t {
  No,
  NotLive,
  Live,  // It may run for days, so its file must also play if the process is killed.
};

// What a writer needs that is known only once the pipeline has started.
struct Sources {
  std::shared_ptr<Gpu> gpu;
  Demuxer* sound = nullptr;
  Demuxer* text = nullptr;
  Recording recording = Recording::No;
};

class Writer {
 public:
  // The kind of file follows from the name's extension. Throws if that is unknown, if there is no
  // encoder, or if nothing can be written there.
  static std::unique_ptr<Writer> open(const std::string& name, const WriteOptions& options,
                                      Control& control);

  explicit Writer(const std::string& name) : file_(name) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  // A picture takes one frame.
  virtual bool is_picture() const = 0;
  // The caps that it accepts. Later frames must have the size and the colorimetry of the first.
  virtual std::string caps() const = 0;

  // Call this before the demuxers are read. From then on their packets are written to the file, on
  // the threads that read them.
  virtual void begin(const Sources& /*sources*/) {}
  virtual void write(GstSample* sample) = 0;
  // Writes the frames that the encoder still holds. It comes after at least one frame.
  virtual void end_video() {}
  // Comes last, when nothing is being read or written any more.
  virtual void finish() {}

  PendingFile& file() { return file_; }

 private:
  PendingFile file_;
};

}  // namespace cudafx::apply
