// Zones and labels, as people type them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/geometry.h"

namespace cudafx::gst {

// Both throw, quoting what is malformed. Blank text is an empty list.
std::vector<Rect> parse_zones(std::string_view text);
std::vector<std::string> parse_labels(std::string_view text);  // each in its plain form

// Without letter case or white space around it, so that labels that read alike are equal.
std::string plain_label(std::string_view label);

// Text of any origin, made fit for a message.
std::string in_quotes(std::string_view text);

}  // namespace cudafx::gst
