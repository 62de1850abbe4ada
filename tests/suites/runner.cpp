// The test program itself: it must never report a case as passed that did not run.

#include <filesystem>

#include "support/cases.h"
#include "support/programs.h"

namespace cudafx::test {
namespace {

constexpr const char* kQuickCase = " --cpu labels.labels_match_as_people_type_them";

std::string program() {
  return shell_quoted(std::filesystem::read_symlink("/proc/self/exe"));
}

}  // namespace

CASE_NEEDING(Cpu, a_case_that_the_environment_filters_out_is_skipped) {
  check_contains(Folder().run(concat(program(), kQuickCase)), "1 passed, 0 failed, 0 skipped");
  for (const char* filter : {"GST_CHECKS=another ", "GST_CHECKS_IGNORE='*' ", "CK_RUN_CASE=x "}) {
    check_contains(Folder().run(concat(filter, program(), kQuickCase)),
                   "0 passed, 0 failed, 1 skipped");
    check_contains(Folder().run(concat(filter, program(), " --no-skip", kQuickCase), false),
                   "0 passed, 1 failed");
  }
}

CASE_NEEDING(Cpu, a_mistyped_argument_or_a_missing_plugin_is_an_error) {
  check_contains(Folder().run(concat(program(), " --no-skp", kQuickCase), false),
                 "unknown flag --no-skp");
  check_contains(Folder().run(concat(program(), kQuickCase, " 'blurr.*'"), false),
                 "matches blurr.*");
  check_contains(Folder().run(concat("GST_PLUGIN_PATH= GST_PLUGIN_SYSTEM_PATH_1_0= "
                                     "GST_REGISTRY_1_0=registry.bin ",
                                     program(), kQuickCase),
                              false),
                 "plugin is not on GST_PLUGIN_PATH");
}

}  // namespace cudafx::test
