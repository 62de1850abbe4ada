// cudafx-tests [--no-skip] [--cpu | --cuda] [PATTERN...]
//
// Runs the cases whose "suite.name" matches a glob pattern, and ends with the count.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <span>

#include "support/cases.h"
#include "support/gpu.h"

// Last, because its macro `fail` breaks the standard streams' headers.
#include <gst/check/gstcheck.h>

namespace cudafx::test {
namespace {

constexpr unsigned kSecondsForACase = 600;

struct Case {
  std::string name;
  Needs needs;
  void (*run)();
};

std::vector<Case>& all_cases() {
  static std::vector<Case> cases;
  return cases;
}

bool running_on_gpu = false;

void run_case(int index) {
  tcase_fn_start(all_cases()[index].name.c_str(), __FILE__, __LINE__);
  std::string failure;
  alarm(kSecondsForACase);  // Check's own timeouts need a fork
  try {
    all_cases()[index].run();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  alarm(0);
  fail_unless(failure.empty(), "%s", failure.substr(0, 1500).c_str());
}

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
};

void run_backend(bool gpu, std::span<const std::string> patterns, Tally& tally) {
  running_on_gpu = gpu;
  int without_gpu = 0;
  for (int i = 0; std::cmp_less(i, all_cases().size()); ++i) {
    const Case& test = all_cases()[i];
    const auto matches = [&](const std::string& pattern) {
      return g_pattern_match_simple(pattern.c_str(), test.name.c_str());
    };
    if ((!patterns.empty() && std::ranges::none_of(patterns, matches)) ||
        test.needs == (gpu ? Needs::Cpu : Needs::Gpu))
      continue;
    if (gpu && shared_gpu_context() == nullptr) {
      ++without_gpu;
      continue;
    }
    std::cout << backend_name() << ' ' << test.name << std::flush;
    if (test.needs == Needs::Media && !std::filesystem::exists(media_path("car-detection.mp4"))) {
      std::cout << ": skipped, no media in $CUDAFX_MEDIA\n";
      ++tally.skipped;
      continue;
    }
    Suite* suite = suite_create(backend_name());
    TCase* group = tcase_create(test.name.c_str());
    tcase_set_timeout(group, kSecondsForACase);
    _tcase_add_test(group, run_case, test.name.c_str(), 0, 0, i, i + 1);
    suite_add_tcase(suite, group);
    SRunner* runner = srunner_create(suite);
    if (gpu) srunner_set_fork_status(runner, CK_NOFORK);  // CUDA doesn't survive a fork
    const gint64 start = g_get_monotonic_time();
    srunner_run_all(runner, CK_SILENT);
    const bool passed = srunner_ntests_failed(runner) == 0;
    std::cout << (passed ? ": ok, " : ": FAILED, ") << (g_get_monotonic_time() - start) / 1000
              << " ms" << std::endl;
    if (!passed) srunner_print(runner, CK_NORMAL);
    ++(passed ? tally.passed : tally.failed);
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
  gst_check_init(nullptr, nullptr);

  Tally tally;
  if (!gpu_only) run_backend(false, arguments, tally);
  if (!cpu_only) run_backend(true, arguments, tally);
  if (no_skip) tally.failed += std::exchange(tally.skipped, 0);
  std::cout << tally.passed << " passed, " << tally.failed << " failed, " << tally.skipped
            << " skipped" << std::endl;
  return tally.failed == 0 && tally.passed + tally.skipped > 0 ? 0 : 1;
}
