// Assertions for C++ values. Unlike fail_unless() they throw, so that a failing test still stops
// its pipelines and deletes its files, and they cost nothing in a loop over pixels.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"

namespace cudafx::test {

struct Failure : std::runtime_error {
  Failure(std::source_location where, const std::string& explanation)
      : std::runtime_error(concat(where.file_name(), ':', where.line(), ": ", explanation)),
        where(where),
        explanation(explanation) {}

  std::source_location where;
  std::string explanation;
};

struct Condition {
  // NOLINTNEXTLINE(google-explicit-constructor): converting is how it learns the caller's line
  Condition(bool holds, std::source_location where = std::source_location::current())
      : holds(holds), where(where) {}

  bool holds;
  std::source_location where;
};

template <class... Parts>
void check(Condition condition, const Parts&... explanation) {
  if (!condition.holds) throw Failure(condition.where, concat(explanation...));
}

template <class T>
std::string shown(const T& value) {
  return concat(value);
}

template <class T>
std::string shown(const std::vector<T>& values) {
  std::string text;
  for (const T& value : values) text += shown(value) + ' ';
  return text;
}

template <class T>
void check_equal(const T& actual, const std::type_identity_t<T>& expected,
                 std::source_location where = std::source_location::current()) {
  if (!(actual == expected))
    check({false, where}, "expected ", shown(expected), ", got ", shown(actual));
}

inline void check_near(const std::vector<int>& actual, const std::vector<int>& expected,
                       int tolerance = 1,
                       std::source_location where = std::source_location::current()) {
  bool near = actual.size() == expected.size();
  for (size_t i = 0; near && i < actual.size(); ++i)
    near = std::abs(actual[i] - expected[i]) <= tolerance;
  check({near, where}, "expected about ", shown(expected), ", got ", shown(actual));
}

inline void check_contains(const std::string& text, const std::string& part,
                           std::source_location where = std::source_location::current()) {
  check({text.find(part) != std::string::npos, where}, "expected \"", part, "\" in \"", text, '"');
}

// Runs `work`, and adds `context` to any failure in it.
template <class Work>
void in_context(const std::string& context, const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    throw Failure(failure.where, concat(failure.explanation, " [", context, ']'));
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(concat(failure.what(), " [", context, ']'));
  }
}

// Runs `work` for a helper, so that a failure in it names the line that called the helper.
template <class Work>
auto on_behalf_of(std::source_location caller, const Work& work) {
  try {
    return work();
  } catch (const Failure& failure) {
    throw Failure(caller, failure.explanation);
  }
}

}  // namespace cudafx::test
