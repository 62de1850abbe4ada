// Files in, through fragments of a pipeline, and files out.
//
//     IN --decode--upright--EACH--+--FRAGMENT--+--to the encoder's format--encodebin--OUT
//     MORE --decode--upright--EACH---^ (a mixer)                               ^
//     IN --its sound, decoded only if need be----------------------------------'
#pragma once

#include <atomic>
#include <deque>
#include <functional>

#include "encoding.h"
#include "pending_file.h"

namespace cudafx::apply {

struct Request {
  struct Output {
    std::string name;
    std::string fragment;
  };

  std::string input;
  std::vector<Output> outputs;
  bool input_is_source = false;  // a fragment, and no file
  std::vector<std::string> more_inputs{};
  std::string each{};   // a fragment for every input
  std::string sound{};  // the file to take it from, if not the input
  std::string fallback_format{};
  Quality quality{};
  bool keeps_old = false;
};

class Job {
 public:
  explicit Job(Request request);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // One that a fragment has named. It is the pipeline's.
  GstElement* element(const std::string& name) const;
  // From "NAME.PROPERTY=VALUE".
  void set(const std::string& setting) const;

  // Plays to the end, prints warnings, and gives the outputs their names. Throws the first error.
  // `tick` is called a few times a second, and may throw too.
  void run(const std::function<void()>& tick = [] {});
  // Ends a source's stream, as if it had run out.
  void end_input() const;

  int64_t frames() const { return frames_; }
  // From 0 to 1, if that is known.
  std::optional<double> progress() const;
  std::string backend() const;

 private:
  std::string description() const;
  void build_video(std::span<const std::optional<Media>> inputs);
  void link_to_mixer(std::span<const std::optional<Media>> inputs) const;
  void add_input(size_t index, const Media& media);
  void add_output(size_t index, const std::optional<Media>& sound);
  bool writes_video() const;
  void watch_input();
  void say_what_will_be_lost() const;

  Request request_;
  std::vector<Encoding> encodings_;
  std::deque<PendingFile> files_;
  std::deque<std::atomic<bool>> has_result_;  // by output
  std::string backend_;                       // once it has stopped
  GstClockTime duration_ = 0;
  std::atomic<int64_t> frames_ = 0;
  std::atomic<GstClockTime> position_ = 0;
  std::atomic<GstClockTime> start_ = 0;  // of the segment
  ObjectPtr<GstElement> pipeline_;
};

// Initialises GStreamer, and turns an exception into a message and an exit status.
int run_main(const std::function<int()>& body) noexcept;

}  // namespace cudafx::apply
