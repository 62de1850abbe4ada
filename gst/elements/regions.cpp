#include "elements/regions.h"

#include <algorithm>

#include "redact/shapes.h"

namespace cudafx::gst {
namespace {

constexpr size_t kMaxLabelsInMessage = 20;

std::string_view text_of(GQuark label) {
  return label != 0 ? g_quark_to_string(label) : "";
}

std::string quoted_list(const std::set<std::string>& labels) {
  std::string list;
  for (const std::string& label : labels | std::views::take(kMaxLabelsInMessage))
    list += concat(list.empty() ? "" : ", ", in_quotes(label));
  return list;
}

bool is_in_pixels(const Length& length) {
  return !length.is_percentage && length.number != 0;
}

}  // namespace

void Zones::set(const std::string& zones, const std::string& size, const std::string& polygons) {
  std::vector<Figure> new_zones = parse_zones(zones);
  std::vector<Figure> new_polygons = parse_polygons(polygons);
  const Size new_size = parse_size(size);
  if (new_zones != zones_ || new_polygons != polygons_ || new_size != written_for_) restart();
  zones_ = std::move(new_zones);
  polygons_ = std::move(new_polygons);
  written_for_ = new_size;
}

bool Zones::has_pixels() const {
  const auto any_length = [](const Figure& shape) {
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
  Placed placed;
  const auto warn_of = [&](const char* kind, const std::string& text) {
    ++placed.off_frame;
    filter_.warn(
        concat("the ", kind, ' ', in_quotes(text), " lies wholly outside the ", frame, " frame"));
  };
  for (const Figure& zone : zones_) {
    const auto [x, y] = point_at(zone.numbers.data());
    const auto [width, height] = point_at(&zone.numbers[2]);
    placed.shapes.push_back({bounded_rect(x, y, width, height), zone.when});
    if (!placed.shapes.back().bounds.meets(Rect::of(frame))) warn_of("zone", zone.text);
  }
  for (const Figure& polygon : polygons_) {
    std::vector<Point> corners;
    for (size_t i = 0; i < polygon.numbers.size(); i += 2)
      corners.push_back(point_at(&polygon.numbers[i]));
    Coverage pixels = polygon_coverage(corners, frame, filter_.cancelled());
    if (pixels.empty()) warn_of("polygon", polygon.text);
    placed.shapes.push_back({bounds_of(corners), polygon.when, std::move(pixels)});
  }
  frame_ = frame;
  return placed_ = std::make_shared<Placed>(std::move(placed));
}

void BoxSelector::set(const std::string& labels, double min_confidence) {
  std::vector<std::string> new_labels = parse_labels(labels);
  if (new_labels != labels_) restart();
  labels_ = std::move(new_labels);
  min_confidence_ = static_cast<float>(min_confidence);
}

BoxSelector::LabelMatch BoxSelector::match_label(GQuark label) {
  if (labels_.empty()) return LabelMatch::Any;
  const auto [known, is_new] = matches_.try_emplace(label, LabelMatch::Other);
  if (!is_new) return known->second;
  const auto lists = [this](const std::string& name) {
    return std::ranges::count(labels_, name) > 0;
  };
  if (lists("all") || lists("*")) known->second = LabelMatch::Any;
  if (lists(normalised_label(text_of(label)))) known->second = LabelMatch::Named;
  return known->second;
}

std::string BoxSelector::quoted_labels() const {
  return quoted_list({labels_.begin(), labels_.end()});
}

void BoxSelector::check_labels(std::span<const Box> boxes) {
  std::vector<GQuark> labels(boxes.size());
  std::ranges::transform(boxes, labels.begin(), &Box::label);
  check_labels(labels);
}

void BoxSelector::check_labels(std::span<const GQuark> labels) {
  if (frames_with_other_labels_ == kFramesBeforeWarning) return;
  // count_if does not stop early, so every label is recorded as having arrived.
  const auto is_other = [this](GQuark label) { return match_label(label) == LabelMatch::Other; };
  if (std::ranges::count_if(labels, is_other) > 0 &&
      ++frames_with_other_labels_ == kFramesBeforeWarning)
    warn();
}

void BoxSelector::finish() {
  if (frames_with_other_labels_ > 0 && frames_with_other_labels_ < kFramesBeforeWarning) warn();
}

void BoxSelector::restart() {
  matches_.clear();
  frames_with_other_labels_ = 0;
}

void BoxSelector::warn() {
  const int frames = std::exchange(frames_with_other_labels_, kFramesBeforeWarning);
  std::set<std::string> unmatched(labels_.begin(), labels_.end());
  std::set<std::string> others;
  for (const auto& [label, match_label] : matches_) {
    unmatched.erase(normalised_label(text_of(label)));
    if (match_label == LabelMatch::Other) others.emplace(text_of(label));
  }
  if (unmatched.empty()) return;
  filter_.warn(concat("no box has matched ", quoted_list(unmatched), " in the ", property_,
                      " property, though ", frames == 1 ? "a frame" : concat(frames, " frames"),
                      " brought other boxes; they were labelled ", quoted_list(others)));
}

}  // namespace cudafx::gst
