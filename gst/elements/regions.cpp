#include "elements/regions.h"

#include <algorithm>

#include "redact/shapes.h"

namespace cudafx::gst {
namespace {

constexpr size_t kMostLabelsNamed = 20;

std::string_view text_of(GQuark label) {
  return label != 0 ? g_quark_to_string(label) : "";
}

bool is_in_pixels(const Length& length) {
  return !length.is_percentage && length.number != 0;
}

}  // namespace

void Zones::set(const std::string& zones, const std::string& size, const std::string& polygons) {
  std::vector<Zone> new_zones = parse_zones(zones);
  std::vector<Polygon> new_polygons = parse_polygons(polygons);
  const Size new_size = parse_size(size);
  if (new_zones != zones_ || new_polygons != polygons_ || new_size != written_for_) restart();
  zones_ = std::move(new_zones);
  polygons_ = std::move(new_polygons);
  written_for_ = new_size;
}

bool Zones::has_pixels() const {
  const auto any_length = [](const auto& shape) {
    return std::ranges::any_of(shape.numbers, is_in_pixels);
  };
  return std::ranges::any_of(zones_, any_length) || std::ranges::any_of(polygons_, any_length);
}

const std::shared_ptr<const Zones::Placed>& Zones::place(Size frame, bool is_strict) {
  if (frame == frame_) return placed_;
  if (first_frame_.empty()) first_frame_ = frame;
  if (frame != first_frame_ && written_for_.empty() && has_pixels()) {
    const std::string text =
        concat("the frame has changed from ", first_frame_, " to ", frame,
               " under zones that are given in pixels, which may now miss their subject; set "
               "zone-size=",
               first_frame_, ", or write them as percentages");
    if (is_strict) throw Error(Cause::Settings, text);
    filter_.warn(text);
  }

  const Size written_for = written_for_.empty() ? frame : written_for_;
  const auto point_at = [&](const Length* pair) {
    return Point{pair[0].in_pixels(written_for.width, frame.width),
                 pair[1].in_pixels(written_for.height, frame.height)};
  };
  const auto warn_of = [&](const char* kind, const std::string& text) {
    filter_.warn(
        concat("the ", kind, ' ', in_quotes(text), " lies wholly outside the ", frame, " frame"));
  };
  Placed placed;
  for (const Zone& zone : zones_) {
    const auto [x, y] = point_at(zone.numbers.data());
    const auto [width, height] = point_at(&zone.numbers[2]);
    placed.rects.push_back(bounded_rect(x, y, width, height));
    if (!placed.rects.back().meets(Rect::of(frame))) warn_of("zone", zone.text);
  }
  for (const Polygon& polygon : polygons_) {
    std::vector<Point> corners;
    for (size_t i = 0; i < polygon.numbers.size(); i += 2)
      corners.push_back(point_at(&polygon.numbers[i]));
    placed.polygons.push_back(
        {bounds_of(corners), polygon_coverage(corners, frame, filter_.cancelled())});
    if (placed.polygons.back().pixels.empty()) warn_of("polygon", polygon.text);
  }
  frame_ = frame;
  return placed_ = std::make_shared<Placed>(std::move(placed));
}

void BoxChoice::set(const std::string& labels, double min_confidence) {
  std::vector<std::string> new_labels = parse_labels(labels);
  if (new_labels != labels_) {
    verdicts_.clear();
    restart();
  }
  labels_ = std::move(new_labels);
  min_confidence_ = static_cast<float>(min_confidence);
}

bool BoxChoice::is_confident(const Box& box) const {
  return !box.states_confidence() || box.confidence >= min_confidence_;
}

BoxChoice::Verdict BoxChoice::verdict(GQuark label) {
  if (labels_.empty()) return Verdict::Any;
  const auto [known, is_new] = verdicts_.try_emplace(label, Verdict::Other);
  if (!is_new) return known->second;
  const auto lists = [this](const std::string& name) {
    return std::ranges::count(labels_, name) > 0;
  };
  if (lists("all") || lists("*")) known->second = Verdict::Any;
  if (lists(plain_label(text_of(label)))) known->second = Verdict::Named;
  return known->second;
}

void BoxChoice::watch(std::span<const Box> boxes) {
  if (boxes.empty() || frames_without_match_ == kFramesBeforeWarning) return;
  const auto matches = [this](const Box& box) { return verdict(box.label) != Verdict::Other; };
  if (std::ranges::any_of(boxes, matches)) {
    frames_without_match_ = kFramesBeforeWarning;  // the labels are evidently right
    return;
  }
  if (frames_without_match_++ == 0) labels_seen_.clear();
  for (const Box& box : boxes) {
    if (labels_seen_.size() < kMostLabelsNamed) labels_seen_.insert(in_quotes(text_of(box.label)));
  }
  if (frames_without_match_ == kFramesBeforeWarning) warn();
}

void BoxChoice::conclude() {
  if (frames_without_match_ > 0 && frames_without_match_ < kFramesBeforeWarning) warn();
}

void BoxChoice::warn() {
  std::string seen;
  for (const std::string& label : labels_seen_) seen += concat(seen.empty() ? "" : ", ", label);
  filter_.warn(concat("in ", std::exchange(frames_without_match_, kFramesBeforeWarning),
                      " frames with boxes, none has matched the ", property_,
                      " property; they were labelled ", seen));
}

}  // namespace cudafx::gst
