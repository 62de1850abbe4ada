// What an element is, once the base class has taken away negotiation, memory and metadata.
#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/metadata.h"
#include "core/device.h"

namespace cudafx::gst {

// The making of one output frame.
struct Job {
  Device& device;
  std::span<const Frame> inputs;
  const Frame& output;
  bool interlaced;
  std::vector<Box>&
      boxes;  // of the inputs; unless the geometry is kept, to be moved with the pixels
};

enum class Treatment : uint8_t {
  None,     // the output equals the input
  InPlace,  // the filter can work with the input as its output
  Separate,
};

struct Point {
  double x = 0;
  double y = 0;
};

// The base class makes these calls one at a time, except for widen() and suggest_input(), which
// may come from any thread at any time. Any of them may throw an Error.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  // Caps.

  // Removes the fields in which output and input may differ.
  virtual void widen(GstStructure* /*caps*/) const {}
  // Narrows `in` to what best suits `out`. Only a hint, for sources that have a choice.
  virtual void suggest_input(const GstStructure* /*out*/, GstStructure* /*in*/) const {}
  // Fixes the widened fields of `out`, which holds what downstream allows, or throws the reason why
  // that can't be done.
  virtual void negotiate(const Video& /*in*/, GstStructure* /*out*/) {}

  // Frames.

  virtual Geometry geometry() const { return Geometry::Kept; }
  // Whether the settings leave every frame as it is.
  virtual bool is_passthrough() const { return false; }

  // Takes each input buffer, and returns those of an output frame once they are all there.
  virtual std::vector<BufferPtr> gather(BufferPtr buffer) {
    std::vector<BufferPtr> frame;
    frame.push_back(std::move(buffer));
    return frame;
  }
  virtual int buffers_per_frame() const { return 1; }
  virtual int views_per_buffer() const { return 1; }
  virtual GstClockTime latency() const { return 0; }

  // Sees every frame before process() does, and also those that are then dropped for being late.
  virtual Treatment examine(std::span<const Box> /*boxes*/) { return Treatment::Separate; }
  virtual void process(const Job& job) = 0;
  // Whether process() moves no more bytes than the frames hold, and so gains nothing from copies of
  // them in faster memory.
  virtual bool is_sparing() const { return false; }
  // Corrects the flags and times that the output took from the first input.
  virtual void stamp(std::span<const BufferPtr> /*inputs*/, GstBuffer* /*output*/) const {}

  // Where in the input a point of the output comes from.
  virtual Point source_of(Device& /*device*/, Point point) const { return point; }

  enum class Break : uint8_t { Flush, End, NewCaps, Stop };
  // The frames that follow don't continue those before. At a stop, device memory must go.
  virtual void interrupt(Break /*cause*/) {}

  // Set by the base class.
  Video in;
  Video out;
  std::function<void(const std::string&)> warn;

  // Puts changed properties into force. Returns whether that calls for new caps.
  virtual bool latch_settings() = 0;
};

// A filter whose properties are the members of a struct. Other threads change a copy of it, which
// the streaming thread takes over between frames.
template <class Settings>
class FilterWith : public Filter {
 public:
  template <class T>
  void request(T Settings::* member, T value, bool affects_caps) {
    const std::scoped_lock lock(mutex_);
    if (requested_.*member == value) return;
    requested_.*member = std::move(value);
    changed_ = true;
    caps_changed_ |= affects_caps;
  }

  Settings requested() const {
    const std::scoped_lock lock(mutex_);
    return requested_;
  }

  bool latch_settings() final {
    const std::scoped_lock lock(mutex_);
    if (!changed_) return false;
    accept(requested_);
    settings_ = requested_;
    changed_ = false;
    return std::exchange(caps_changed_, false);
  }

 protected:
  const Settings& settings() const { return settings_; }

  // Checks new settings and derives what it needs from them. For as long as it throws, no frame
  // goes out.
  virtual void accept(const Settings& /*settings*/) {}

 private:
  mutable std::mutex mutex_;
  Settings requested_;
  Settings settings_;
  bool changed_ = true;
  bool caps_changed_ = false;
};

}  // namespace cudafx::gst
