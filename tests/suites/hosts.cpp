// The plugin in applications that bring libraries of their own.

#include <filesystem>

#include "support/messages.h"
#include "support/programs.h"
#include "support/suite.h"

namespace cudafx::test {
namespace {

// The message of a refusal, from a Python that has first run `prelude`.
std::string refusal_after(const std::string& prelude) {
  const std::string program = concat("import ctypes\n", prelude, R"(
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("videotestsrc ! cudablur zones=1,2,3 ! fakesink")
pipeline.set_state(Gst.State.PLAYING)
print(pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR).parse_error()[0])
pipeline.set_state(Gst.State.NULL))");
  return Folder().run("/usr/bin/python3 -W ignore -c " + shell_quoted(program));
}

}  // namespace

// Importing OpenCV does the first of these: the C++ library is then bound to another unwinder than
// GStreamer's.
GST_START_TEST(a_refusal_is_a_bus_error_whatever_was_loaded_first) {
  const std::filesystem::path foreign =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libforeign-runtime.so");
  for (const std::string& library : {std::string("libstdc++.so.6"), foreign.string()}) {
    for (const char* scope : {"RTLD_LOCAL", "RTLD_GLOBAL"}) {
      check_contains(refusal_after(concat("ctypes.CDLL(r'''", library, "''', ctypes.", scope, ')')),
                     "doesn't have four numbers");
    }
  }
}
GST_END_TEST;

#ifdef CUDAFX_HAVE_CUDA
GST_START_TEST(a_driver_that_is_too_old_draws_a_warning_with_the_reason) {
  const Folder folder;
  std::filesystem::create_symlink(
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libold-driver.so"),
      folder.path() + "/libcuda.so.1");
  for (const char* element : {"cudablur", "cudavideomixer"}) {
    check_contains(
        folder.run(concat("LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH GST_REGISTRY_UPDATE=no "
                          "gst-launch-1.0 videotestsrc num-buffers=1 ! ",
                          element, " ! fakesink 2>&1 | grep -v ^INFO")),
        "running on the CPU, because CUDA device 0 cannot be used: the NVIDIA driver supports "
        "CUDA 11.4");
  }
}
GST_END_TEST;
#endif

GST_START_TEST(only_the_entry_points_are_exported) {
  const ObjectPtr<GstPlugin> plugin(gst_registry_find_plugin(gst_registry_get(), "cudafx"));
  check_equal(
      Folder().run("nm --dynamic --defined-only --just-symbols " +
                   shell_quoted(std::filesystem::absolute(gst_plugin_get_filename(plugin.get())))),
      "gst_plugin_cudafx_get_desc\ngst_plugin_cudafx_register\n");
}
GST_END_TEST;

static Suite* hosts_suite() {
  Suite* s = suite_create("hosts");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  if (!on_gpu()) {
    tcase_add_test_needing(tc, a_refusal_is_a_bus_error_whatever_was_loaded_first, Needs::Python);
#ifdef CUDAFX_HAVE_CUDA
    tcase_add_test(tc, a_driver_that_is_too_old_draws_a_warning_with_the_reason);
#endif
    tcase_add_test(tc, only_the_entry_points_are_exported);
  }
  return s;
}

CUDAFX_CHECK_SUITE(hosts);

}  // namespace cudafx::test
