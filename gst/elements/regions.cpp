#include "elements/regions.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"

namespace cudafx::gst {
namespace {

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && g_ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && g_ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

// Blank text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  if (trimmed(text).empty()) return parts;
  for (size_t end = 0; end != std::string_view::npos;
       text.remove_prefix(lesser(end + 1, text.size()))) {
    end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

Rect parse_zone(std::string_view zone) {
  const auto malformed = [&](std::string_view why) {
    return Error(Cause::Settings, "the zone \"", zone, "\" ", why,
                 "; write zones=\"x,y,w,h;x,y,w,h\"");
  };
  const std::vector<std::string_view> parts = split(zone, ',');
  if (parts.size() != 4) throw malformed("doesn't have four numbers");
  std::array<int, 4> numbers{};
  for (size_t i = 0; i < 4; ++i) {
    const char* end = std::to_address(parts[i].end());
    const auto [stop, error] = std::from_chars(std::to_address(parts[i].begin()), end, numbers[i]);
    if (error != std::errc{} || stop != end) {
      throw malformed(concat("has \"", parts[i], "\" where a whole decimal number belongs"));
    }
  }
  const auto [x, y, width, height] = numbers;
  if (width <= 0 || height <= 0) throw malformed("needs a width and a height above 0");
  return bounded_rect(x, y, width, height);
}

}  // namespace

void RegionChoice::set(const std::string& zones, const std::string& labels) {
  std::vector<std::string_view> zone_texts = split(zones, ';');
  if (zone_texts.size() > 1 && zone_texts.back().empty()) zone_texts.pop_back();
  std::vector<Rect> new_zones(zone_texts.size());
  std::ranges::transform(zone_texts, new_zones.begin(), parse_zone);

  std::vector<GQuark> new_labels;
  for (const std::string_view label : split(labels, ',')) {
    if (label.empty()) throw Error(Cause::Settings, "labels=\"", labels, "\" has an empty label");
    new_labels.push_back(g_quark_from_string(std::string(label).c_str()));
  }
  if (new_zones != zones_) checked_size_ = {};
  zones_ = std::move(new_zones);
  labels_ = std::move(new_labels);
}

bool RegionChoice::wants(const Box& box) const {
  return labels_.empty() || std::ranges::find(labels_, box.label) != labels_.end();
}

const std::vector<Rect>& RegionChoice::zones_for(const Filter& filter) {
  const Size size = filter.in.size();
  if (std::exchange(checked_size_, size) == size) return zones_;
  for (const Rect& zone : zones_) {
    if (!zone.intersection(Rect::of(size)).empty()) continue;
    filter.warn(concat("the zone ", zone.x, ',', zone.y, ',', zone.width, ',', zone.height,
                       " lies wholly outside the ", size, " frame"));
  }
  return zones_;
}

}  // namespace cudafx::gst
