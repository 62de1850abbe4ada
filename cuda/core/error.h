#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace cudafx {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Every failure is one of these. Its text reaches the user unchanged, so it must name the cause.
class Error : public std::runtime_error {
 public:
  enum class Cause : uint8_t {
    Input,     // the stream or a buffer doesn't suit the settings
    Settings,  // the settings suit no stream
    Device,    // the GPU, its driver or its memory
    NoDevice,  // the machine has no GPU, which is a failure only if one was asked for
  };

  template <class... Parts>
  explicit Error(Cause cause, const Parts&... parts)
      : std::runtime_error(concat(parts...)), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

using Cause = Error::Cause;

// This is not a failure. The frame is no longer wanted, and the work on it was left unfinished.
class Cancelled : public std::exception {};

}  // namespace cudafx
