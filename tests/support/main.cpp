// cudafx-tests [--no-skip] [--cpu | --cuda] [--soak] [--list] [GSTREAMER_OPTION...] [PATTERN...]
//
// Hands each suite to gst_check_run_suite(), for the CPU back end and then for CUDA. A PATTERN is a
// glob for "suite.test". docs/building.md has the flags, and gst-check's environment variables.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>
#include <map>
#include <optional>

#include "support/leaks.h"
#include "support/messages.h"
#include "support/suite.h"

namespace cudafx::test {
namespace {

struct SuiteSource {
  const char* file;
  Suite* (*create)();
};

std::map<std::string, SuiteSource>& all_suites() {
  static std::map<std::string, SuiteSource> suites;
  return suites;
}

struct Options {
  bool no_skip = false;
  bool cpu_only = false;
  bool cuda_only = false;
  bool soak = false;
  bool list = false;
  std::vector<std::string> patterns;
} options;

// Where the run stands. Check's test functions take no argument that could carry it.
struct Current {
  bool on_gpu = false;
  std::string suite;
  std::string test;
  std::vector<std::string>* names = nullptr;  // while set, tests are only named here, and not added
  bool suite_has_tests = false;
  unsigned watchdog_seconds = 0;
} current;

struct Tally {
  int chosen = 0;  // by the command line
  int lacking = 0;
  int failed = 0;
  // Check has filters of its own, and doesn't say how many tests it ran. So each test counts
  // itself, in memory that a forked test shares with this process.
  int* started = static_cast<int*>(
      mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
} tally;

bool forks() {
  return g_strcmp0(g_getenv("CK_FORK"), "no") != 0;
}

bool matches(const std::string& pattern, const std::string& name) {
  return g_pattern_match_simple(pattern.c_str(), name.c_str());
}

bool is_chosen(const std::string& name) {
  return name.starts_with("soak.") == options.soak &&
         (options.patterns.empty() ||
          std::ranges::any_of(options.patterns,
                              [&](const auto& pattern) { return matches(pattern, name); }));
}

void discard(Suite* suite) {
  srunner_free(srunner_create(suite));  // the only way that Check offers
}

// All tests of one back end, as "suite.test".
std::vector<std::string> test_names(bool gpu) {
  std::vector<std::string> names;
  current.on_gpu = gpu;
  current.names = &names;
  for (const auto& [name, source] : all_suites()) {
    current.suite = name;
    discard(source.create());
  }
  current.names = nullptr;
  return names;
}

// Says why the run can't start, or nothing. A mistyped flag or pattern must not pass in silence.
std::string usage_error() {
  for (const std::string& pattern : options.patterns) {
    if (pattern.starts_with('-')) return "unknown flag " + pattern;
  }
  if (!has_element("cudablur")) return "the cudafx plugin is not on GST_PLUGIN_PATH";
  std::vector<std::string> unmatched = options.patterns;
  for (const bool gpu : {false, true}) {
    for (const std::string& name : test_names(gpu))
      std::erase_if(unmatched, [&](const std::string& pattern) { return matches(pattern, name); });
  }
  return unmatched.empty() ? "" : "no test of this build matches " + unmatched.front();
}

void run_suites(bool gpu) {
  current.on_gpu = gpu;
  for (const auto& [name, source] : all_suites()) {
    current.suite = name;
    current.suite_has_tests = false;
    Suite* suite = source.create();
    if (current.suite_has_tests) {
      tally.failed += gst_check_run_suite(suite, name.c_str(), source.file);
      alarm(0);
    } else {
      discard(suite);
    }
  }
}

// CUDA can't be used in a child of a process that has initialised it. So if tests are forked, it
// takes another child to find out.
bool has_usable_gpu() {
  if (!forks()) return shared_gpu_context() != nullptr;
  const pid_t child = fork();
  if (child == 0) _exit(shared_gpu_context() != nullptr ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

// Returns whether there was a GPU to run them on.
bool run_cuda_suites() {
  const int chosen = std::ranges::count_if(test_names(true), is_chosen);
  if (chosen == 0) return false;
  // Unless CK_FORK says otherwise, these tests share the process: a CUDA context takes longer to
  // create than most of them take to run. Check has no timeout then, so a watchdog stands in.
  if (g_getenv("CK_FORK") == nullptr) {
    g_setenv("CK_FORK", "no", TRUE);
    const char* multiplier = g_getenv("CK_TIMEOUT_MULTIPLIER");
    current.watchdog_seconds =
        std::ceil(g_strtod(g_getenv("CK_DEFAULT_TIMEOUT"), nullptr) *
                  (multiplier != nullptr ? g_strtod(multiplier, nullptr) : 1));
  }
  if (has_usable_gpu()) {
    run_suites(true);
    return true;
  }
  std::cout << "cuda: " << chosen << " skipped, no usable GPU" << std::endl;
  tally.chosen += chosen;
  tally.lacking += chosen;
  return false;
}

void start_watchdog() {
  std::signal(SIGALRM, [](int) {
    constexpr std::string_view kVerdict = ": FAILED, test timeout expired\n";
    std::ignore = write(STDOUT_FILENO, kVerdict.data(), kVerdict.size());
    std::abort();
  });
  alarm(current.watchdog_seconds);
}

// Prints the totals, and returns whether the run has passed.
bool report() {
  const int filtered = tally.chosen - tally.lacking - *tally.started;
  if (filtered > 0)
    std::cout << filtered << " skipped, by GST_CHECKS or another filter in the environment\n";
  int skipped = tally.lacking + filtered;
  const int failed = tally.failed + (options.no_skip ? std::exchange(skipped, 0) : 0);
  std::cout << *tally.started - tally.failed << " passed, " << failed << " failed, " << skipped
            << " skipped" << std::endl;
  return failed == 0 && tally.chosen > 0;
}

}  // namespace

bool on_gpu() {
  return current.on_gpu;
}

const char* backend_name() {
  return current.on_gpu ? "cuda" : "cpu";
}

const std::string& test_name() {
  return current.test;
}

internal::SuiteRegistration::SuiteRegistration(const char* name, const char* file,
                                               Suite* (*create)()) noexcept {
  all_suites()[name] = {file, create};
}

bool internal::admit(const char* name, int iterations, Needs needs) {
  const std::string full_name = concat(current.suite, '.', name);
  if (current.names != nullptr) current.names->push_back(full_name);
  if (current.names != nullptr || !is_chosen(full_name)) return false;
  tally.chosen += iterations;
  if (!_gst_check_run_test_func(name)) return false;
  if (const char* lack = lacking(needs)) {
    std::cout << backend_name() << ' ' << full_name << ": skipped, no " << lack << std::endl;
    tally.lacking += iterations;
    return false;
  }
  current.suite_has_tests = true;
  return true;
}

void internal::run_guarded(const Test& test, int iteration) {
  // If the process dies without a fork, this line is all that names the test.
  current.test = concat(current.suite, '.', test.name);
  std::cout << backend_name() << ' ' << current.test << std::flush;
  ++*tally.started;
  if (current.watchdog_seconds > 0) start_watchdog();
  if (on_gpu()) shared_gpu_context();  // first, so that it isn't taken for the test's leak

  // Check leaves a failing test by longjmp(), so nothing with a destructor may be in scope then.
  static std::optional<Failure> failure;
  failure.reset();
  const gint64 start = g_get_monotonic_time();
  try {
    const LeakWatch leaks;
    test.body(iteration);
    leaks.check_none(test.listed_at);
  } catch (const Failure& thrown) {
    failure = thrown;
  } catch (const std::exception& thrown) {
    failure.emplace(test.listed_at, thrown.what());
  }
  std::cout << (failure ? ": FAILED, " : ": ok, ") << (g_get_monotonic_time() - start) / 1000
            << " ms" << std::endl;
  if (failure) {
    // Check gives up on a message of more than 4 KiB.
    _ck_assert_failed(failure->where.file_name(), failure->where.line(), "", "%.1500s",
                      failure->explanation.c_str(), nullptr);
  }
  if (on_gpu() && forks()) std::quick_exit(0);  // as at the end of main()
}

}  // namespace cudafx::test

int main(int argc, char** argv) {
  using namespace cudafx::test;
  const auto take_flag = [&](std::string_view flag) {
    const int before = std::exchange(argc, std::remove(argv + 1, argv + argc, flag) - argv);
    return argc < before;
  };
  options.no_skip = take_flag("--no-skip");
  options.cpu_only = take_flag("--cpu");
  options.cuda_only = take_flag("--cuda");
  options.soak = take_flag("--soak");
  options.list = take_flag("--list");
  LeakWatch::init_gstreamer(&argc, &argv);
  options.patterns.assign(argv + 1, argv + argc);
  if (const std::string error = usage_error(); !error.empty()) {
    std::cerr << "cudafx-tests: " << error << '\n';
    std::quick_exit(2);
  }

  if (options.list || _gst_check_list_tests) {
    for (const std::string& name : test_names(options.cuda_only)) {
      if (is_chosen(name))
        std::cout << (options.list ? name : "Test: " + name.substr(name.find('.') + 1)) << '\n';
    }
    return 0;
  }

  g_setenv("CK_DEFAULT_TIMEOUT", options.soak ? "3600" : "600", FALSE);
  if (!options.cuda_only) run_suites(false);
  const bool used_gpu = !options.cpu_only && run_cuda_suites();
  const bool passed = report();
  // A normal exit looks for leaks once more. It would find the shared CUDA context, or what a
  // failed test has left running.
  if (used_gpu || !passed) std::quick_exit(passed ? 0 : 1);
}
