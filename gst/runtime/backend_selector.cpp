#include "runtime/backend_selector.h"

#include "core/error.h"
#include "runtime/report.h"

namespace cudafx::gst {
namespace {

enum Id : uint8_t { kBackend = 1, kActiveBackend, kDeviceId, kThreads };

}  // namespace

std::unique_ptr<Backend> BackendSelector::open(const CancelFlag& cancelled) const {
  const Settings settings = locked_copy(element_, settings_);
  if (settings.preference != Preference::Cpu) {
    try {
      return open_cuda_backend(element_, settings.device_id, settings.threads, cancelled);
    } catch (const Error& error) {
      const std::string why =
          concat("CUDA device ", max(settings.device_id, 0), " cannot be used: ", error.what());
      if (settings.preference == Preference::Cuda) throw Error(Cause::Device, why);
      // gst-launch prints no info messages, and whoever has a GPU expects it to be used.
      const auto post = error.cause() == Cause::NoDevice ? post_info : post_warning;
      post(element_, "running on the CPU, because " + why);
    }
  }
  return open_cpu_backend(settings.threads, cancelled);
}

void BackendSelector::set_active(const Backend* backend) {
  if (backend != nullptr)
    GST_INFO_OBJECT(element_, "running on the %s", backend->is_gpu() ? "GPU" : "CPU");
  active_ = backend == nullptr ? Active::None : backend->is_gpu() ? Active::Cuda : Active::Cpu;
}

bool BackendSelector::offers_cuda_memory() const {
  if (has_started()) return active_ == Active::Cuda;
  return locked_copy(element_, settings_).preference != Preference::Cpu;
}

void BackendSelector::set_property(guint id, const GValue* value, GParamSpec* spec) {
  if (has_started())
    return post_warning(element_, concat(spec->name, " can change only up to the READY state"));
  const ObjectLock lock(element_);
  if (id == kBackend) settings_.preference = static_cast<Preference>(g_value_get_enum(value));
  if (id == kDeviceId) settings_.device_id = g_value_get_int(value);
  if (id == kThreads) settings_.threads = static_cast<int>(g_value_get_uint(value));
}

void BackendSelector::get_property(guint id, GValue* value) const {
  const ObjectLock lock(element_);
  if (id == kBackend) g_value_set_enum(value, static_cast<gint>(settings_.preference));
  if (id == kActiveBackend) g_value_set_enum(value, static_cast<gint>(active_.load()));
  if (id == kDeviceId) g_value_set_int(value, settings_.device_id);
  if (id == kThreads) g_value_set_uint(value, settings_.threads);
}

void BackendSelector::install_properties(GObjectClass* klass) {
  const GParamFlags mutable_in_ready =
      combine(G_PARAM_READWRITE, G_PARAM_STATIC_STRINGS, GST_PARAM_MUTABLE_READY);
  const GType choices = enum_type<Preference>(
      "GstCudaFxBackend",
      {{Preference::Auto, "auto", "The GPU if one is usable, otherwise the CPU"},
       {Preference::Cuda, "cuda", "The GPU, or an error"},
       {Preference::Cpu, "cpu", "The CPU, with system memory only"}});
  const GType states =
      enum_type<Active>("GstCudaFxActiveBackend", {{Active::None, "none", "Not started"},
                                                   {Active::Cuda, "cuda", "The GPU"},
                                                   {Active::Cpu, "cpu", "The CPU"}});
  g_object_class_install_property(
      klass, kBackend,
      g_param_spec_enum("backend", "Back end", "Where the pixels are to be processed", choices, 0,
                        mutable_in_ready));
  g_object_class_install_property(
      klass, kActiveBackend,
      g_param_spec_enum("active-backend", "Active back end", "Where the pixels are being processed",
                        states, 0, combine(G_PARAM_READABLE, G_PARAM_STATIC_STRINGS)));
  g_object_class_install_property(
      klass, kDeviceId,
      g_param_spec_int("cuda-device-id", "CUDA device",
                       "The number of the GPU to use, from 0; -1 is that of the pipeline's CUDA "
                       "context, or else the first",
                       -1, G_MAXINT, -1, mutable_in_ready));
  g_object_class_install_property(
      klass, kThreads,
      g_param_spec_uint("n-threads", "Threads",
                        "Threads of the CPU back end, or for copying pageable memory to the GPU; 0 "
                        "is one a core. The count never changes a result",
                        0, 1024, 0, mutable_in_ready));
}

}  // namespace cudafx::gst
