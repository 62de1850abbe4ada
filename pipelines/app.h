// What the example applications share: a pipeline from a file or the scene, to a file.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/handles.h"

namespace cudafx::examples {

class App {
 public:
  // An empty `input` is the scene, of that many frames. A .png `output` is one picture.
  App(const std::string& input, const std::string& elements, const std::string& output,
      int scene_frames = 120);
  App(const App&) = delete;
  App& operator=(const App&) = delete;
  ~App();

  // Owned by the pipeline.
  GstElement* element(const char* name) const;

  // Plays to the end, calling `tick` a few times a second. Throws an element's error.
  void run(const std::function<void()>& tick = [] {});

  // How far it has got, from 0 to 1, or -1 if that is unknown.
  double progress() const;

 private:
  gst::ObjectPtr<GstElement> pipeline_;
};

// Initialises GStreamer, and turns an exception into a message and an exit status.
int run_main(int argc, char** argv,
             const std::function<void(std::span<const std::string>)>& body) noexcept;

}  // namespace cudafx::examples
