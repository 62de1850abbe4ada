#include "elements/regions.h"

#include <algorithm>

#include "elements/region_text.h"

namespace cudafx::gst {
namespace {

constexpr int kFramesBeforeWarning = 30;
constexpr size_t kMostLabelsNamed = 20;

std::string_view label_of(const Box& box) {
  return box.label != 0 ? g_quark_to_string(box.label) : "";
}

}  // namespace

void RegionChoice::set(const std::string& zones, const std::string& labels) {
  std::vector<Rect> new_zones = parse_zones(zones);
  std::vector<std::string> new_labels = parse_labels(labels);
  if (new_zones != zones_) checked_size_ = {};
  if (new_labels != labels_) {
    verdicts_.clear();
    frames_without_match_ = 0;
  }
  zones_ = std::move(new_zones);
  labels_ = std::move(new_labels);
}

bool RegionChoice::wants(const Box& box) {
  if (labels_.empty()) return true;
  const auto [verdict, is_new] = verdicts_.try_emplace(box.label);
  if (is_new) {
    const std::string plain = plain_label(label_of(box));
    verdict->second = std::ranges::any_of(labels_, [&](const std::string& label) {
      return label == plain || label == "all" || label == "*";
    });
  }
  return verdict->second;
}

void RegionChoice::watch(Size frame, std::span<const Box> boxes) {
  watch_labels(boxes);
  if (std::exchange(checked_size_, frame) == frame) return;
  for (const Rect& zone : zones_) {
    if (!zone.intersection(Rect::of(frame)).empty()) continue;
    filter_.warn(concat("the zone ", zone.x, ',', zone.y, ',', zone.width, ',', zone.height,
                        " lies wholly outside the ", frame, " frame"));
  }
}

void RegionChoice::watch_labels(std::span<const Box> boxes) {
  if (boxes.empty() || frames_without_match_ == kFramesBeforeWarning) return;
  if (std::ranges::any_of(boxes, [this](const Box& box) { return wants(box); })) {
    frames_without_match_ = kFramesBeforeWarning;  // the labels are evidently right
    return;
  }
  if (frames_without_match_++ == 0) labels_seen_.clear();
  for (const Box& box : boxes) {
    if (labels_seen_.size() < kMostLabelsNamed) labels_seen_.insert(in_quotes(label_of(box)));
  }
  if (frames_without_match_ < kFramesBeforeWarning) return;
  std::string seen;
  for (const std::string& label : labels_seen_) seen += concat(seen.empty() ? "" : ", ", label);
  filter_.warn(concat(
      "in ", kFramesBeforeWarning,
      " frames with boxes, none has matched the labels property; they were labelled ", seen));
}

void RegionChoice::restart() {
  checked_size_ = {};
  frames_without_match_ = 0;
}

}  // namespace cudafx::gst
