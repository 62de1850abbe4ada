// Helpers that read and fixate the fields of one caps structure during negotiation. An absent field
// allows any value.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/geometry.h"

namespace cudafx::gst {

struct Fraction {
  int numerator = 1;
  int denominator = 1;

  double value() const { return static_cast<double>(numerator) / denominator; }
  // Multiplies by `by / over`. Throws if the reduced result does not fit a caps fraction.
  Fraction times(int64_t by, int64_t over) const;
  // Returns the frame duration of a frame rate, or 0 if the rate is variable.
  GstClockTime period() const;
  bool operator==(const Fraction&) const = default;
  friend std::ostream& operator<<(std::ostream& out, Fraction fraction) {
    return out << fraction.numerator << '/' << fraction.denominator;
  }
};

std::string nick_of(GType enumeration, int value);

// Returns the field's value if it is fixed.
std::optional<int> fixed_int(const GstStructure* caps, const char* field);

// Returns the strings that the field allows. The list is empty if the field is unconstrained.
std::vector<std::string> strings_allowed(const GstStructure* caps, const char* field);

// Each of these sets the field if it allows the value, and returns whether it did.
bool try_set(GstStructure* caps, const char* field, int value);
bool try_set(GstStructure* caps, const char* field, Fraction value);
bool try_set(GstStructure* caps, const char* field, const std::string& value);
bool try_set_multiview_flags(GstStructure* caps, unsigned flags);

// Copies those of the fields that `from` has.
void copy_fields(const GstStructure* from, GstStructure* to,
                 std::initializer_list<const char*> fields);

// Removes every field that can change when views are multiplexed or packed.
void remove_view_fields(GstStructure* caps);

// Returns the allowed value that is closest to `wanted`.
int nearest_allowed(const GstStructure* caps, const char* field, int wanted);
Fraction nearest_allowed(const GstStructure* caps, const char* field, Fraction wanted);

// Formats the field and its allowed values for an error message.
std::string describe(const GstStructure* caps, const char* field);

// These set a field, or throw "<reason> gives <value>, but downstream wants ..." if it does not
// allow the value.
void require_size(GstStructure* caps, Size size, const std::string& reason);
void require(GstStructure* caps, const char* field, const auto& value, const std::string& reason) {
  if (try_set(caps, field, value)) return;
  throw Error(Cause::Input, reason, " gives ", field, '=', value, ", but downstream wants ",
              describe(caps, field));
}

// Sets the width or height of `in` to that of `out` times `ratio`, if that is a fixed whole number.
void suggest_side(const GstStructure* out, GstStructure* in, const char* side, Fraction ratio);

}  // namespace cudafx::gst
