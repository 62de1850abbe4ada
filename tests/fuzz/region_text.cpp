// A libFuzzer target for the parsers of zones and labels. tests/fuzz.sh builds and runs it.

#include "elements/region_text.h"

#include <glib.h>

#include "core/error.h"

namespace cudafx::gst {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// What was understood reads the same when it is written out again.
void check_zones(std::string_view text) {
  const std::vector<Rect> zones = parse_zones(text);
  std::string written;
  for (const Rect& zone : zones) {
    require(zone.width >= 0 && zone.height >= 0 && zone.right() >= zone.x &&
            zone.bottom() >= zone.y);
    if (zone.empty()) return;  // too far off any frame to have a size
    written += concat(zone.x, ',', zone.y, ',', zone.width, ',', zone.height, ';');
  }
  require(parse_zones(written) == zones);
}

// A box that carries a label from the list matches it, also with white space around it.
void check_labels(std::string_view text) {
  const std::vector<std::string> labels = parse_labels(text);
  for (const std::string& label : labels)
    require(!label.empty() && g_utf8_validate(label.c_str(), -1, nullptr));
  if (labels.size() == 1 && text.find_first_of(",;") == std::string_view::npos)
    require(plain_label(concat(' ', text, "\r\n")) == labels.front());
}

}  // namespace
}  // namespace cudafx::gst

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const auto check : {cudafx::gst::check_zones, cudafx::gst::check_labels}) {
    try {
      check(text);
    } catch (const cudafx::Error& refusal) {
      // It becomes a bus message, which must be UTF-8 and should be short.
      const std::string_view message = refusal.what();
      cudafx::gst::require(g_utf8_validate(refusal.what(), -1, nullptr) && message.size() < 2000);
    }
  }
  return 0;
}
