// Zones, polygons, sizes and labels, as people type them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/geometry.h"
#include "runtime/time_range.h"

namespace cudafx::gst {

inline constexpr size_t kMostPoints = 4096;  // of all polygons together

struct Length {
  double number = 0;
  bool is_percentage = false;

  double in_pixels(int side_written_for, int side) const {
    return number * side / (is_percentage ? 100 : side_written_for);
  }
  bool operator==(const Length&) const = default;
};

struct Zone {
  std::array<Length, 4> numbers;  // x, y, width and height
  TimeRange when;
  std::string text;
  bool operator==(const Zone& other) const {
    return numbers == other.numbers && when == other.when;
  }
};

struct Polygon {
  std::vector<Length> numbers;  // x and y of each point
  TimeRange when;
  std::string text;
  bool operator==(const Polygon& other) const {
    return numbers == other.numbers && when == other.when;
  }
};

// These throw, quoting what is malformed. Blank text is an empty list, or an empty size.
std::vector<Zone> parse_zones(std::string_view text);
std::vector<Polygon> parse_polygons(std::string_view text);
Size parse_size(std::string_view text);
std::vector<std::string> parse_labels(std::string_view text);  // each in its plain form

// Without letter case or white space around it, so that labels that read alike are equal.
std::string plain_label(std::string_view label);

// Text of any origin, made fit for a message.
std::string in_quotes(std::string_view text);

}  // namespace cudafx::gst
