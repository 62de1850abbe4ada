// What GStreamer's leaks tracer sees: objects, buffers, caps and the like that outlive a case.
#pragma once

#include <map>
#include <string>

namespace cudafx::test {

class LeakWatch {
 public:
  // Initialises GStreamer and its checks, with the tracer on.
  static void init_gstreamer();

  LeakWatch() : before_(live_objects()) {}

  // Throws if anything made since construction is still there.
  void check_none() const;

 private:
  using Objects = std::map<const void*, std::string>;
  static Objects live_objects();

  Objects before_;
};

}  // namespace cudafx::test
