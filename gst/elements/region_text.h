// Parsers for the text of the properties zones, polygons, zone-size and labels.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/geometry.h"
#include "runtime/time_range.h"

namespace cudafx::gst {

inline constexpr size_t kMostPoints = 4096;  // This limits all polygons together.

struct Length {
  double number = 0;
  bool is_percentage = false;

  double in_pixels(int side_written_for, int side) const {
    return number * side / (is_percentage ? 100 : side_written_for);
  }
  bool operator==(const Length&) const = default;
};

struct Zone {
  std::array<Length, 4> numbers;  // The order is x, y, width and height.
  TimeRange when;
  std::string text;
  bool operator==(const Zone& other) const {
    return numbers == other.numbers && when == other.when;
  }
};

struct Polygon {
  std::vector<Length> numbers;  // The x and y of each point alternate.
  TimeRange when;
  std::string text;
  bool operator==(const Polygon& other) const {
    return numbers == other.numbers && when == other.when;
  }
};

// These throw an error that quotes the malformed text. Blank text gives an empty list or size.
std::vector<Zone> parse_zones(std::string_view text);
std::vector<Polygon> parse_polygons(std::string_view text);
Size parse_size(std::string_view text);
std::vector<std::string> parse_labels(std::string_view text);  // The labels are normalised.

// Folds case, normalises Unicode and trims white space, so that labels that read alike compare
// equal.
std::string normalised_label(std::string_view label);

// Quotes arbitrary bytes for a message, as valid UTF-8 of limited length.
std::string in_quotes(std::string_view text);

}  // namespace cudafx::gst
