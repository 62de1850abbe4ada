// The ways in which several elements select parts of a frame: by zones and polygons, and by the
// labels of boxes.
#pragma once

#include <ranges>
#include <set>
#include <unordered_map>

#include "core/coverage.h"
#include "elements/region_text.h"
#include "runtime/property.h"
#include "transform/filter.h"

namespace cudafx::gst {

// An element waits this many frames for a matching box before it warns that none has come.
inline constexpr int kFramesBeforeWarning = 30;

// Parses an element's zones and polygons, and converts them to the pixels of the current frame.
class Zones {
 public:
  // Warnings are posted through `filter`.
  explicit Zones(Filter& filter) : filter_(filter) {}

  // Throws if any of the texts is malformed.
  void set(const std::string& zones, const std::string& size, const std::string& polygons = "");
  bool is_set() const { return !zones_.empty() || !polygons_.empty(); }

  struct Placed {
    struct Shape {
      Rect bounds;  // The bounds may extend beyond the frame.
      TimeRange when;
      std::optional<Coverage> polygon{};
    };
    std::vector<Shape> shapes;
    int off_frame = 0;  // This many shapes lie wholly outside the frame.

    // Returns the shapes that apply to a frame shown during `time`.
    auto at(TimeRange time) const {
      return shapes |
             std::views::filter([time](const Shape& shape) { return shape.when.overlaps(time); });
    }
  };

  // Call this for each frame. It warns of shapes that lie outside the frame. If the frame size
  // changes under shapes given in pixels without a zone-size, it warns too, or throws if
  // `is_strict`.
  const std::shared_ptr<const Placed>& place(Size frame, bool is_strict = false);
  void restart() { frame_ = first_frame_ = {}; }

 private:
  bool has_pixels() const;

  Filter& filter_;
  std::vector<Figure> zones_;
  std::vector<Figure> polygons_;
  Size written_for_;  // This is zone-size, which is empty if it is unset.

  Size first_frame_;  // This is the size of the first frame since the shapes were set.
  Size frame_;
  std::shared_ptr<const Placed> placed_;
};

// Selects boxes by label and confidence.
class BoxSelector {
 public:
  explicit BoxSelector(Filter& filter, const char* property = "labels")
      : filter_(filter), property_(property) {}

  // Throws if the labels are malformed.
  void set(const std::string& labels, double min_confidence);
  bool is_set() const { return !labels_.empty(); }

  bool selects(const Box& box) {
    return is_confident(box) && match_label(box.label) != LabelMatch::Other;
  }
  // Returns whether the box is selected by its own label rather than by a wildcard.
  bool selects_by_name(const Box& box) {
    return is_confident(box) && match_label(box.label) == LabelMatch::Named;
  }

  // Formats the list of labels for a message.
  std::string quoted_labels() const;

  // Call one of these for each frame. They warn if a listed label never matches while other labels
  // arrive.
  void check_labels(std::span<const GQuark> labels);
  void check_labels(std::span<const Box> boxes);
  // Gives that warning at the end of a stream that was too short to trigger it.
  void finish();
  void restart();

 private:
  enum class LabelMatch : uint8_t { Other, Any, Named };

  bool is_confident(const Box& box) const {
    return !box.has_confidence() || box.confidence >= min_confidence_;
  }
  LabelMatch match_label(GQuark label);
  void warn();

  Filter& filter_;
  const char* property_;
  std::vector<std::string> labels_;
  float min_confidence_ = 0;
  // This caches the result for every label that has arrived.
  std::unordered_map<GQuark, LabelMatch> matches_;
  int frames_with_other_labels_ = 0;
};

template <class Settings>
Property zone_size_property() {
  return text({"zone-size", "Zone size",
               "\"WxH\": the frame size for which zones are written. They scale to any other"},
              &Settings::zone_size);
}

template <class Settings>
Property min_confidence_property() {
  return number({"min-confidence", "Minimum confidence",
                 "Detections below it are ignored. One that states no confidence always counts"},
                &Settings::min_confidence, 0, 1);
}

}  // namespace cudafx::gst
