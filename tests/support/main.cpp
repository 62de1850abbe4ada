// cudafx-tests [--no-skip] [--cpu | --cuda] [--soak] [--list] [PATTERN...]
//
// Runs the cases whose "suite.name" matches a glob pattern, and ends with the count. --soak runs
// the long cases instead of the others, and --list only prints one back end's names.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <span>

#include "support/cases.h"
#include "support/gpu.h"
#include "support/leaks.h"
#include "support/messages.h"
#include "support/programs.h"
#include "support/zimg.h"

// Last, because its macro `fail` breaks the standard streams' headers.
#include <gst/check/gstcheck.h>
#include <gst/video/video.h>

namespace cudafx::test {
namespace {

struct Case {
  std::string name;
  Needs needs;
  void (*run)();
};

unsigned seconds_for(const Case& test) {
  return test.needs == Needs::Time ? 3600 : 600;
}

std::vector<Case>& all_cases() {
  static std::vector<Case> cases;
  return cases;
}

bool running_on_gpu = false;
int running_case = 0;

void run_case(int index) {
  tcase_fn_start(all_cases()[index].name.c_str(), __FILE__, __LINE__);
  std::string failure;
  running_case = index;
  alarm(seconds_for(all_cases()[index]));  // Check's own timeouts need a fork
  try {
    const LeakWatch leaks;
    all_cases()[index].run();
    leaks.check_none();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  alarm(0);
  fail_unless(failure.empty(), "%s", failure.substr(0, 1500).c_str());
}

// What this machine lacks for a case, or null.
const char* lack_for(const Case& test) {
  if (test.needs == Needs::Zimg && !Zimg::is_present()) return "zimg";
  if (test.needs == Needs::Faces && !has_element("facedetect")) return "facedetect";
  if (test.needs == Needs::Media || test.needs == Needs::Zimg || test.needs == Needs::Faces) {
    if (!std::filesystem::exists(media_path("car-detection.mp4"))) return "media in $CUDAFX_MEDIA";
    if (!has_element(running_on_gpu ? "nvh264dec" : "avdec_h264")) return "H.264 decoder";
  }
  if (test.needs == Needs::Hevc &&
      !(has_element("x265enc") && has_element(running_on_gpu ? "nvh265dec" : "avdec_h265")))
    return "HEVC encoder and decoder";
  if (test.needs == Needs::Encoders && !(has_element("x264enc") && has_element("avdec_h264")))
    return "x264enc and avdec_h264";
  if (test.needs == Needs::Text && !has_element("textoverlay")) return "textoverlay";
  if (test.needs == Needs::App && !has_element("appsink")) return "appsink";
  if (test.needs == Needs::Python) {
    const std::string minor = Folder().run(
        "/usr/bin/python3 -W ignore -c 'from gi.repository import Gst; print(Gst.version()[1])' || "
        "true");
    if (minor != concat(GST_VERSION_MINOR, '\n')) return "PyGObject for this GStreamer";
  }
  return nullptr;
}

bool is_for_the_cpu_only(Needs needs) {
  return needs == Needs::Python || needs == Needs::Text || needs == Needs::App ||
         needs == Needs::Faces || needs == Needs::Encoders;
}

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
};

bool matches(const std::string& pattern, const Case& test) {
  return g_pattern_match_simple(pattern.c_str(), test.name.c_str());
}

// Why the run can't start, or nothing. A mistyped flag or pattern would otherwise pass in silence.
std::string fault_in(std::span<const std::string> patterns) {
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with('-')) return "unknown flag " + pattern;
    if (std::ranges::none_of(all_cases(), std::bind_front(matches, pattern)))
      return "no case of this build matches " + pattern;
  }
  return has_element("cudablur") ? "" : "the cudafx plugin is not on GST_PLUGIN_PATH";
}

// The indices of the cases that are asked for, and that count on this back end.
std::vector<int> chosen_cases(bool gpu, bool soak, std::span<const std::string> patterns) {
  std::vector<int> chosen;
  for (int i = 0; std::cmp_less(i, all_cases().size()); ++i) {
    const Case& test = all_cases()[i];
    const auto names_it = [&](const std::string& pattern) { return matches(pattern, test); };
    if ((!patterns.empty() && std::ranges::none_of(patterns, names_it)) ||
        test.needs == (gpu ? Needs::Cpu : Needs::Gpu) || (gpu && is_for_the_cpu_only(test.needs)) ||
        (gpu && test.needs == Needs::Zimg && !Zimg::is_present()) ||
        (gpu && test.needs == Needs::Hevc && !has_element("x265enc")) ||
        (test.needs == Needs::Time) != soak)
      continue;
    chosen.push_back(i);
  }
  return chosen;
}

void run_backend(bool gpu, std::span<const int> chosen, Tally& tally) {
  running_on_gpu = gpu;
  int without_gpu = 0;
  for (const int i : chosen) {
    const Case& test = all_cases()[i];
    if (gpu && shared_gpu_context() == nullptr) {
      ++without_gpu;
      continue;
    }
    std::cout << backend_name() << ' ' << test.name << std::flush;
    if (const char* lack = lack_for(test)) {
      std::cout << ": skipped, no " << lack << std::endl;
      ++tally.skipped;
      continue;
    }
    Suite* suite = suite_create(backend_name());
    TCase* group = tcase_create(test.name.c_str());
    tcase_set_timeout(group, seconds_for(test));
    _tcase_add_test(group, run_case, test.name.c_str(), 0, 0, i, i + 1);
    suite_add_tcase(suite, group);
    SRunner* runner = srunner_create(suite);
    if (gpu) srunner_set_fork_status(runner, CK_NOFORK);  // CUDA doesn't survive a fork
    const gint64 start = g_get_monotonic_time();
    srunner_run_all(runner, CK_SILENT);
    if (srunner_ntests_run(runner) == 0) {
      std::cout << ": skipped, by GST_CHECKS or another filter in the environment" << std::endl;
      ++tally.skipped;
    } else {
      const bool passed = srunner_ntests_failed(runner) == 0;
      std::cout << (passed ? ": ok, " : ": FAILED, ") << (g_get_monotonic_time() - start) / 1000
                << " ms" << std::endl;
      if (!passed) srunner_print(runner, CK_NORMAL);
      ++(passed ? tally.passed : tally.failed);
    }
    srunner_free(runner);
  }
  if (without_gpu > 0) std::cout << "cuda: " << without_gpu << " cases skipped, no usable GPU\n";
  tally.skipped += without_gpu;
}

}  // namespace

Registration::Registration(const char* file, const char* name, Needs needs,
                           void (*run)()) noexcept {
  all_cases().push_back(
      {concat(std::filesystem::path(file).stem().string(), '.', name), needs, run});
}

bool on_gpu() {
  return running_on_gpu;
}

const char* backend_name() {
  return running_on_gpu ? "cuda" : "cpu";
}

const std::string& case_name() {
  return all_cases()[running_case].name;
}

std::vector<const char*> all_formats() {
  std::vector formats{
      "RGBA",      "BGRA",      "ARGB",       "ABGR",       "RGBx",      "BGRx",      "xRGB",
      "xBGR",      "RGB",       "BGR",        "GRAY8",      "GRAY16_LE", "NV12",      "NV21",
      "I420",      "YV12",      "Y42B",       "Y444",       "UYVY",      "YUY2",      "P010_10LE",
      "I420_10LE", "I422_10LE", "P012_LE",    "P016_LE",    "I420_12LE", "I422_12LE", "Y444_10LE",
      "Y444_12LE", "Y444_16LE", "RGB10A2_LE", "BGR10A2_LE", "RGBP",      "BGRP",      "GBR",
      "GBRA",      "GBR_10LE",  "GBR_12LE",   "GBR_16LE",   "VUYA",      "AYUV",      "A420"};
  std::erase_if(formats, [](const char* name) {
    return gst_video_format_from_string(name) == GST_VIDEO_FORMAT_UNKNOWN;
  });
  return formats;
}

std::string media_path(const std::string& name) {
  const char* folder = g_getenv("CUDAFX_MEDIA");
  return concat(folder != nullptr ? folder : "media", '/', name);
}

}  // namespace cudafx::test

int main(int argc, char** argv) {
  using namespace cudafx::test;
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto take_flag = [&](const char* flag) { return std::erase(arguments, flag) > 0; };
  const bool no_skip = take_flag("--no-skip");
  const bool cpu_only = take_flag("--cpu");
  const bool gpu_only = take_flag("--cuda");
  const bool soak = take_flag("--soak");
  const bool lists = take_flag("--list");
  LeakWatch::init_gstreamer();
  if (const std::string fault = fault_in(arguments); !fault.empty()) {
    std::cerr << "cudafx-tests: " << fault << '\n';
    std::quick_exit(2);
  }

  if (lists) {
    for (const int i : chosen_cases(gpu_only, soak, arguments))
      std::cout << all_cases()[i].name << std::endl;
    std::quick_exit(0);
  }
  Tally tally;
  if (!gpu_only) run_backend(false, chosen_cases(false, soak, arguments), tally);
  if (!cpu_only) run_backend(true, chosen_cases(true, soak, arguments), tally);
  if (no_skip) tally.failed += std::exchange(tally.skipped, 0);
  std::cout << tally.passed << " passed, " << tally.failed << " failed, " << tally.skipped
            << " skipped" << std::endl;
  // Each case has been checked for leaks. At a normal exit the shared context would count as one.
  std::quick_exit(tally.failed == 0 && tally.passed + tally.skipped > 0 ? 0 : 1);
}
