// An element's properties are the members of a settings struct, which is double-buffered. Any
// thread may change the requested copy, and the streaming thread latches that between frames.
#pragma once

#include <mutex>
#include <utility>

namespace cudafx::gst {

class PropertyOwner {
 public:
  virtual ~PropertyOwner() = default;
};

template <class Settings>
class SettingsStore : public PropertyOwner {
 public:
  explicit SettingsStore(Settings defaults = {}) : requested_(std::move(defaults)) {}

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

  // Makes the requested settings current. Returns whether any change calls for a new plan.
  bool latch() {
    const std::scoped_lock lock(mutex_);
    if (!changed_) return false;
    configure_from(requested_);
    settings_ = requested_;
    changed_ = false;
    return std::exchange(plan_changed_, false);
  }

 protected:
  const Settings& settings() const { return settings_; }

  // A subclass overrides this to validate new settings and to derive state from them. If it throws,
  // it is called again for every frame, so no frame passes until the settings are corrected.
  virtual void configure_from(const Settings& /*settings*/) {}

 private:
  mutable std::mutex mutex_;
  Settings requested_;
  Settings settings_;
  bool changed_ = true;
  bool plan_changed_ = false;
};

}  // namespace cudafx::gst
