#include "support/leaks.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "runtime/handles.h"
#include "support/suite.h"

namespace cudafx::test {
namespace {

bool other_threads_sleep() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(gettid())) continue;
    std::string status;  // "ID (NAME) STATE ..."
    std::getline(std::ifstream(thread.path() / "stat"), status);
    if (status.find(") S ") == std::string::npos) return false;
  }
  return true;
}

// A thread that has been told to stop may hold its last references a moment longer, and the tracer
// can't safely list an object that is being freed.
void let_other_threads_finish() {
  for (int looks = 0, quiet = 0; quiet < 3 && looks < 10000; ++looks) {
    g_usleep(1000);
    quiet = other_threads_sleep() ? quiet + 1 : 0;
  }
}

}  // namespace

void LeakWatch::init_gstreamer(int* argc, char*** argv) {
  g_setenv("GST_TRACERS", "leaks", TRUE);
  gst_check_init(argc, argv);
  gst_init(nullptr, nullptr);  // which gst_check_init() leaves undone after an unknown option
  g_unsetenv("GST_TRACERS");   // not for the programs that cases run
  // The registry keeps their typefinders' caps, which must not count against the case that loads
  // them.
  for (const char* name : {"typefindfunctions", "libav"}) {
    const gst::ObjectPtr<GstPlugin> loaded(gst_plugin_load_by_name(name));
  }
  // This class never frees the tensors' caps inside its pad templates, and doesn't mark them so.
  const Objects before = live_objects();
  if (GstElement* decoder = gst_element_factory_make("yolosegv8tensordec", nullptr))
    gst_object_unref(decoder);
  for (const auto& [address, type] : live_objects()) {
    if (type == "GstCaps" && !before.contains(address))
      GST_MINI_OBJECT_FLAG_SET(address, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  }
}

LeakWatch::Objects LeakWatch::live_objects() {
  GList* tracers = gst_tracing_get_active_tracers();
  if (tracers == nullptr) return {};
  GstStructure* report = nullptr;
  g_signal_emit_by_name(tracers->data, "get-live-objects", &report);
  g_list_free_full(tracers, gst_object_unref);
  const gst::StructurePtr owned(report);

  Objects objects;
  const GValue* list = gst_structure_get_value(report, "live-objects-list");
  for (guint i = 0; i < gst_value_list_get_size(list); ++i) {
    const GValue* object = gst_structure_get_value(
        gst_value_get_structure(gst_value_list_get_value(list, i)), "object");
    // The report takes over a reference to each object, on the grounds that it has leaked.
    void* address = g_value_peek_pointer(object);
    if (G_VALUE_HOLDS_OBJECT(object)) {
      g_object_ref(address);
    } else {
      gst_mini_object_ref(GST_MINI_OBJECT_CAST(address));
    }
    // The registry keeps what a plugin adds to it when it is loaded.
    if (G_VALUE_HOLDS_OBJECT(object) && (GST_IS_PLUGIN(address) || GST_IS_PLUGIN_FEATURE(address)))
      continue;
    objects[address] = G_VALUE_TYPE_NAME(object);
  }
  return objects;
}

void LeakWatch::check_none(std::source_location where) const {
  let_other_threads_finish();
  std::vector<std::string> leaked;
  for (const auto& [address, type] : live_objects()) {
    if (!before_.contains(address)) leaked.push_back(type);
  }
  check({leaked.empty(), where}, "leaked ", shown(leaked));
}

}  // namespace cudafx::test
