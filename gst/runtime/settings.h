// Properties as the members of a struct. Other threads change a copy of it, which the streaming
// thread takes over between frames.
#pragma once

#include <mutex>
#include <utility>

namespace cudafx::gst {

class AnySettable {
 public:
  virtual ~AnySettable() = default;
};

template <class Settings>
class Settable : public AnySettable {
 public:
  explicit Settable(Settings defaults = {}) : requested_(std::move(defaults)) {}

  template <class T>
  void request(T Settings::* member, T value, bool affects_plan) {
    const std::scoped_lock lock(mutex_);
    if (requested_.*member == value) return;
    requested_.*member = std::move(value);
    changed_ = true;
    plan_changed_ |= affects_plan;
  }

  Settings requested() const {
    const std::scoped_lock lock(mutex_);
    return requested_;
  }

  // Puts changes into force. Returns whether they call for a new plan.
  bool latch() {
    const std::scoped_lock lock(mutex_);
    if (!changed_) return false;
    accept(requested_);
    settings_ = requested_;
    changed_ = false;
    return std::exchange(plan_changed_, false);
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
  bool plan_changed_ = false;
};

}  // namespace cudafx::gst
