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

// The one type of failure. Its text goes to the user as it is, so it names the cause.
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

// No failure: the frame is no longer wanted, and its work has been left unfinished.
class Cancelled : public std::exception {};

}  // namespace cudafx
