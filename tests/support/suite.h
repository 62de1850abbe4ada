// What a suite adds to gst-check. Suites are written as in GStreamer's tests/check/, except that:
//
// - All suites share one executable, so each ends with CUDAFX_CHECK_SUITE and not GST_CHECK_MAIN.
// - A suite's function is called once for each back end, and its TCase is named after that back
// end.
// - A test also fails if it throws, as the assertions of check.h do, or if it leaks.
#pragma once

#include <gst/check/gstcheck.h>
#undef fail  // The standard streams have a member of that name. ck_abort_msg() does the same.

#include <array>
#include <string>
#include <vector>

#include "support/check.h"
#include "support/needs.h"

namespace cudafx::test {

// The back end that is under test. Its name is "cpu" or "cuda".
bool on_gpu();
const char* backend_name();

// The running test's name, as "suite.test".
const std::string& test_name();

namespace internal {

struct SuiteRegistration {
  SuiteRegistration(const char* name, const char* file, Suite* (*create)()) noexcept;
};

struct Test {
  const char* name;
  TFun body;
  std::source_location listed_at;
};

// Whether the test is to run now. It reports the test as skipped if this machine lacks its needs.
bool admit(const char* name, int iterations, Needs needs);
// Runs one iteration of a test, and turns an exception or a leak into a failure of Check's.
void run_guarded(const Test& test, int iteration);

template <TFun Body>
void add_test(TCase* tcase, const char* name, int signal, int exit_value, int start, int end,
              Needs needs = Needs::Nothing,
              std::source_location where = std::source_location::current()) {
  static const Test test{name, Body, where};
  const TFun guarded = [](int iteration) { run_guarded(test, iteration); };
  if (admit(name, end - start, needs))
    _tcase_add_test(tcase, guarded, name, signal, exit_value, start, end);
}

}  // namespace internal
}  // namespace cudafx::test

// Every form of tcase_add_test() expands to this macro, which is also where gst-check hooks in.
#undef _tcase_add_test
// NOLINTNEXTLINE(bugprone-reserved-identifier)
#define _tcase_add_test(tcase, body, ...) \
  ::cudafx::test::internal::add_test<body>(tcase, __VA_ARGS__)

// Adds a test that is skipped, with the reason, on a machine that lacks what it needs.
#define tcase_add_test_needing(tcase, body, needs) \
  _tcase_add_test(tcase, body, #body, 0, 0, 0, 1, needs)

// Makes `Suite* NAME_suite()` known to main().
#define CUDAFX_CHECK_SUITE(name)                                                                \
  static const ::cudafx::test::internal::SuiteRegistration name##_registration(#name, __FILE__, \
                                                                               name##_suite)
