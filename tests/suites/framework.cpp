// The test program itself: each way of failing must be reported under the test's name, and a test
// that did not run must never count as passed.

#include <unistd.h>

#include "support/programs.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

constexpr const char* kQuickTest = " --cpu labels.labels_match_as_people_type_them";

// Runs this test again in another process, where it calls `failing_body`. Check's report must name
// the test and give the `verdict`. Returns that report.
std::string report_of(const std::function<void()>& failing_body, const std::string& verdict,
                      const char* environment = "") {
  if (is_rerun()) {
    failing_body();
    return "";
  }
  const std::string report = Folder().run(concat(environment, ' ', rerun_command("cpu")), false);
  check_contains(report,
                 concat(":cpu:", test_name().substr(test_name().find('.') + 1), ":0: ", verdict));
  check_contains(report, "0 passed, 1 failed, 0 skipped");
  return report;
}

// For a body that is written on the line of the call.
void check_fails_here(const std::function<void()>& failing_body, const std::string& verdict,
                      std::source_location where = std::source_location::current()) {
  for (const char* environment : {"", "CK_FORK=no"}) {
    const std::string report = report_of(failing_body, verdict, environment);
    if (!is_rerun()) check_contains(report, concat("framework.cpp:", where.line(), ":F:"));
  }
}

}  // namespace

GST_START_TEST(a_failure_names_its_own_line) {
  check_fails_here([] { check_equal(2, 3); }, "expected 3, got 2");
}
GST_END_TEST;

GST_START_TEST(a_failure_in_a_helper_names_the_line_of_the_call) {
  const Picture in = Picture::flat("GRAY8", {8, 8}, {10});
  const Picture other = Picture::flat("GRAY8", {8, 8}, {20});
  check_fails_here([&] { check_element("cudablur", in, exactly(other)); }, "GRAY8 8x8 component");
}
GST_END_TEST;

GST_START_TEST(the_assertions_of_gst_check_work_too) {
  check_fails_here([] { fail_unless_equals_int(2, 3); }, "'2' (2) is not equal to '3' (3)");
}
GST_END_TEST;

GST_START_TEST(an_exception_fails_its_test) {
  report_of([] { throw std::logic_error("unforeseen"); }, "unforeseen");
}
GST_END_TEST;

GST_START_TEST(a_crash_fails_its_test) {
  report_of([] { std::abort(); }, "(after this point) Received signal 6");
}
GST_END_TEST;

GST_START_TEST(a_hang_fails_its_test) {
  report_of([] { sleep(100); }, "(after this point) Test timeout expired",
            "CK_DEFAULT_TIMEOUT=0.1");
}
GST_END_TEST;

GST_START_TEST(a_critical_fails_its_test) {
  report_of([] { gst_buffer_get_size(nullptr); }, "Unexpected critical/warning");
}
GST_END_TEST;

GST_START_TEST(a_leak_fails_its_test) {
  for (const char* environment : {"", "CK_FORK=no"})
    report_of([] { std::ignore = gst_buffer_new(); }, "leaked GstBuffer", environment);
}
GST_END_TEST;

GST_START_TEST(a_test_that_the_environment_filters_out_is_skipped) {
  for (const char* filter :
       {"", "GST_CHECKS='x,labels_*' ", "GST_CHECKS_IGNORE=x ", "CK_RUN_CASE=cpu "})
    check_contains(Folder().run(concat(filter, this_program(), kQuickTest)),
                   "1 passed, 0 failed, 0 skipped");
  for (const char* filter : {"GST_CHECKS=another ", "GST_CHECKS_IGNORE='*' ", "CK_RUN_CASE=x "}) {
    check_contains(Folder().run(concat(filter, this_program(), kQuickTest)),
                   "0 passed, 0 failed, 1 skipped");
    check_contains(Folder().run(concat(filter, this_program(), " --no-skip", kQuickTest), false),
                   "0 passed, 1 failed");
  }
}
GST_END_TEST;

GST_START_TEST(a_skip_gives_its_reason) {
  const std::string report = Folder().run(concat(
      "CUDAFX_MEDIA=none ", this_program(), " --cpu 'convert.a_photo_agrees_with_videoconvert'"));
  check_contains(report, ": skipped, no media in $CUDAFX_MEDIA\n0 passed, 0 failed, 1 skipped");
}
GST_END_TEST;

GST_START_TEST(a_mistyped_argument_or_a_missing_plugin_is_an_error) {
  check_contains(Folder().run(concat(this_program(), " --no-skp", kQuickTest), false),
                 "unknown flag --no-skp");
  check_contains(Folder().run(concat(this_program(), kQuickTest, " 'blurr.*'"), false),
                 "matches blurr.*");
  check_contains(Folder().run(concat("GST_PLUGIN_PATH= GST_PLUGIN_SYSTEM_PATH_1_0= "
                                     "GST_REGISTRY_1_0=registry.bin ",
                                     this_program(), kQuickTest),
                              false),
                 "plugin is not on GST_PLUGIN_PATH");
}
GST_END_TEST;

static Suite* framework_suite() {
  Suite* s = suite_create("framework");
  TCase* tc = tcase_create(backend_name());
  suite_add_tcase(s, tc);

  if (!on_gpu()) {
    tcase_add_test(tc, a_failure_names_its_own_line);
    tcase_add_test(tc, a_failure_in_a_helper_names_the_line_of_the_call);
    tcase_add_test(tc, the_assertions_of_gst_check_work_too);
    tcase_add_test(tc, an_exception_fails_its_test);
    tcase_add_test(tc, a_crash_fails_its_test);
    tcase_add_test(tc, a_hang_fails_its_test);
    tcase_add_test(tc, a_critical_fails_its_test);
    tcase_add_test(tc, a_leak_fails_its_test);
    tcase_add_test(tc, a_test_that_the_environment_filters_out_is_skipped);
    tcase_add_test(tc, a_skip_gives_its_reason);
    tcase_add_test(tc, a_mistyped_argument_or_a_missing_plugin_is_an_error);
  }
  return s;
}

CUDAFX_CHECK_SUITE(framework);

}  // namespace cudafx::test
