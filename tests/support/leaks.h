// What GStreamer's leaks tracer sees: objects, buffers, caps and the like that outlive a test.
#pragma once

#include <map>
#include <source_location>
#include <string>

namespace cudafx::test {

class LeakWatch {
 public:
  // Initialises GStreamer and its checks, with the tracer on.
  static void init_gstreamer(int* argc, char*** argv);

  LeakWatch() : before_(live_objects()) {}

  // Throws if anything made since construction is still there.
  void check_none(std::source_location where) const;

 private:
  using Objects = std::map<const void*, std::string>;
  static Objects live_objects();

  Objects before_;
};

}  // namespace cudafx::test
