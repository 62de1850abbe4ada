// For Filter::negotiate() and suggest_input(): the fields of one caps structure.
// A field that is absent allows anything.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>
#include <vector>

#include "core/geometry.h"

namespace cudafx::gst {

struct Fraction {
  int numerator = 1;
  int denominator = 1;

  double value() const { return static_cast<double>(numerator) / denominator; }
  // Throws if the result can't be represented.
  Fraction times(int64_t by, int64_t over) const;
  // For a frame rate: the time from one frame to the next, or 0 if the rate is variable.
  GstClockTime period() const;
  bool operator==(const Fraction&) const = default;
};

std::string nick_of(GType enumeration, int value);

// The field's value, if it has just one.
std::optional<int> fixed_int(const GstStructure* caps, const char* field);

// Empty if it allows any.
std::vector<std::string> strings_allowed(const GstStructure* caps, const char* field);

// Each sets the field if it allows the value, and returns whether it did.
bool try_set(GstStructure* caps, const char* field, int value);
bool try_set(GstStructure* caps, const char* field, Fraction value);
bool try_set(GstStructure* caps, const char* field, const char* value);
bool try_set_multiview_flags(GstStructure* caps, unsigned flags);

// Removes all that changes when views are brought together or packed.
void remove_view_fields(GstStructure* caps);

// The allowed value that is closest to `wanted`.
int nearest_allowed(const GstStructure* caps, const char* field, int wanted);

// What the field allows, for an error message.
std::string describe(const GstStructure* caps, const char* field);

// These throw "<reason> gives <value>, but downstream wants ..." if the value isn't allowed.
void require_size(GstStructure* caps, Size size, const std::string& reason);
void require(GstStructure* caps, const char* field, Fraction value, const std::string& reason);
void require(GstStructure* caps, const char* field, const char* value, const std::string& reason);

// Sets a side of `in` to that of `out` times a ratio, if that is one whole number.
void suggest_side(const GstStructure* out, GstStructure* in, const char* side, Fraction ratio);

}  // namespace cudafx::gst
