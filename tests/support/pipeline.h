// A whole pipeline, with every cudafx element in it on the back end under test.
#pragma once

#include <optional>

#include "support/messages.h"
#include "support/picture.h"
#include "support/suite.h"

namespace cudafx::test {

using SamplePtr = MiniObjectPtr<GstSample>;

// What a source says after any failure downstream.
inline constexpr const char* kSourceHasStopped = "Internal data stream error.";

class Pipeline {
 public:
  // On the GPU its elements get this CUDA context, or else the shared one.
  explicit Pipeline(const std::string& description, GstContext* context = nullptr);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  GstElement* get() const { return pipeline_.get(); }
  ObjectPtr<GstElement> element(const std::string& name) const;
  Messages& messages() { return messages_; }

  void set_state(GstState state);
  // Also waits until it is reached.
  void settle(GstState state);
  // Plays to the end, which must come without an error.
  void run();
  // Plays up to an error, which must come, and returns its text.
  std::string run_to_error();

  // The same, and then stops. There must be no second error, but for the source's saying that the
  // stream has stopped.
  std::string sole_error();

  // From the appsink of that name. Null at the end of the stream.
  SamplePtr pull(const std::string& sink = "out");
  // Plays, and pulls to the end.
  std::vector<Picture> frames(const std::string& sink = "out");

  // Into the appsrc of that name.
  void push(const std::string& source, const Picture& picture, GstClockTime time,
            GstClockTime duration);
  void end(const std::string& source);

 private:
  ObjectPtr<GstElement> pipeline_;
  Messages messages_;
};

Picture picture_of(const SamplePtr& sample);

// The frames of a file in the media folder, from `first` on.
std::vector<Picture> decode(const std::string& name, const std::string& format, int count = 1,
                            int first = 0);

}  // namespace cudafx::test
