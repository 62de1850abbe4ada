// The two lines between a job and the program that runs it: messages go out, and a stop comes in.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>

#include "core/error.h"

namespace cudafx::apply {

enum class Stop : uint8_t {
  No,
  Finish,   // A recording is finished and kept. Any other job is abandoned.
  Abandon,  // Nothing is written.
};

// The job was stopped, and has written nothing.
struct Interrupted : std::exception {};

// Any thread may use it, and a signal handler may call request().
class Control {
 public:
  // The kind is "note" or "warning". Each text comes once.
  using Listener = std::function<void(const char* kind, const std::string& text)>;

  explicit Control(Listener listener) : listener_(std::move(listener)) {}

  // A note tells of something that was done on purpose, and a warning of something that was lost.
  void note(const auto&... parts) { say("note", concat(parts...)); }
  void warn(const auto&... parts) { say("warning", concat(parts...)); }

  void request(Stop stop) {
    for (Stop old = stop_; old < stop && !stop_.compare_exchange_weak(old, stop);) {
    }
  }
  Stop stop() const { return stop_; }

 private:
  void say(const char* kind, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (said_.insert(text).second) listener_(kind, text);
  }

  Listener listener_;
  std::mutex mutex_;
  std::set<std::string> said_;
  std::atomic<Stop> stop_ = Stop::No;
};

}  // namespace cudafx::apply
