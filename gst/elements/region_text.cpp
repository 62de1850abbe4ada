#include "elements/region_text.h"

#include <array>
#include <charconv>

#include "core/error.h"
#include "runtime/handles.h"

namespace cudafx::gst {
namespace {

std::string valid_utf8(std::string_view text) {
  return text.empty()
             ? ""
             : take_string(g_utf8_make_valid(text.data(), static_cast<gssize>(text.size())));
}

// Of valid UTF-8. A file of labels may well start with a byte order mark.
std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](const char* at) {
    const gunichar character = g_utf8_get_char(at);
    return g_unichar_isspace(character) || character == '\v' || character == 0xFEFF;
  };
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  while (begin < end && is_blank(begin)) begin = g_utf8_next_char(begin);
  while (begin < end && is_blank(g_utf8_prev_char(end))) end = g_utf8_prev_char(end);
  return {begin, end};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos;
       text.remove_prefix(lesser(end + 1, text.size()))) {
    end = text.find_first_of(separators);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

// A list may end with a separator.
std::vector<std::string_view> items_of(std::string_view list, std::string_view separators) {
  std::vector<std::string_view> items = split(list, separators);
  if (items.back().empty()) items.pop_back();
  return items;
}

Rect parse_zone(std::string_view zone) {
  const auto malformed = [&](std::string_view why) {
    return Error(Cause::Settings, "the zone ", in_quotes(zone), ' ', why,
                 "; write zones=\"x,y,w,h;x,y,w,h\"");
  };
  const std::vector<std::string_view> parts = split(zone, ",");
  if (parts.size() != 4) throw malformed("doesn't have four numbers");
  std::array<int, 4> numbers{};
  for (size_t i = 0; i < 4; ++i) {
    const char* end = std::to_address(parts[i].end());
    const auto [stop, error] = std::from_chars(std::to_address(parts[i].begin()), end, numbers[i]);
    if (error != std::errc{} || stop != end)
      throw malformed(concat("has ", in_quotes(parts[i]), " where a whole decimal number belongs"));
  }
  const auto [x, y, width, height] = numbers;
  if (width <= 0 || height <= 0) throw malformed("needs a width and a height above 0");
  return bounded_rect(x, y, width, height);
}

}  // namespace

std::vector<Rect> parse_zones(std::string_view text) {
  const std::string list = valid_utf8(text);
  std::vector<Rect> zones;
  for (const std::string_view zone : items_of(list, ";")) zones.push_back(parse_zone(zone));
  return zones;
}

std::vector<std::string> parse_labels(std::string_view text) {
  const std::string list = valid_utf8(text);
  std::vector<std::string> labels;
  for (const std::string_view label : items_of(list, ",;")) {
    if (label.empty())
      throw Error(Cause::Settings, "labels=", in_quotes(list), " has an empty label");
    labels.push_back(plain_label(label));
  }
  return labels;
}

std::string plain_label(std::string_view label) {
  const std::string valid(trimmed(valid_utf8(label)));
  const std::string decomposed = take_string(g_utf8_normalize(valid.c_str(), -1, G_NORMALIZE_NFD));
  return take_string(g_utf8_casefold(decomposed.c_str(), -1));
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 200;
  return concat('"', valid_utf8(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "",
                '"');
}

}  // namespace cudafx::gst
