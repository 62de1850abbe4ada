// Assertions that throw, so that a failing case still unwinds its pipelines.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"

namespace cudafx::test {

struct Condition {
  // NOLINTNEXTLINE(google-explicit-constructor): converting is how it learns the caller's line
  Condition(bool holds, std::source_location where = std::source_location::current())
      : holds(holds), where(where) {}

  bool holds;
  std::source_location where;
};

template <class... Parts>
void check(Condition condition, const Parts&... explanation) {
  if (condition.holds) return;
  throw std::runtime_error(
      concat(condition.where.file_name(), ':', condition.where.line(), ": ", explanation...));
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
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(concat(failure.what(), " [", context, ']'));
  }
}

}  // namespace cudafx::test
