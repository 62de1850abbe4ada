// The four properties that every element with a back end has, and the back end that they choose.
#pragma once

#include <atomic>

#include "runtime/backend.h"
#include "runtime/property.h"

namespace cudafx::gst {

class BackendSelector {
 public:
  explicit BackendSelector(GstElement* element) : element_(element) {}

  // Throws if the GPU is demanded and of no use.
  std::unique_ptr<Backend> open(const CancelFlag& cancelled) const;
  // Notes that this one is now in use, or none. The caller notifies of active-backend.
  void set_active(const Backend* backend);

  // For any thread.
  bool has_started() const { return active_ != Active::None; }
  bool offers_cuda_memory() const;

  static void install_properties(GObjectClass* klass);
  static constexpr guint kPropertyCount = 4;  // their ids start at 1
  void set_property(guint id, const GValue* value, GParamSpec* spec);
  void get_property(guint id, GValue* value) const;

 private:
  enum class Preference : uint8_t { Auto, Cuda, Cpu };
  enum class Active : uint8_t { None, Cuda, Cpu };

  struct Settings {
    Preference preference = Preference::Auto;
    int device_id = -1;
    int threads = 0;
  };

  GstElement* element_;
  Settings settings_;  // under the object lock
  std::atomic<Active> active_ = Active::None;
};

}  // namespace cudafx::gst
