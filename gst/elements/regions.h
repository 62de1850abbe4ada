// Which parts of a frame are meant: the zones, polygons and labels that several elements take.
#pragma once

#include <ranges>
#include <set>
#include <unordered_map>

#include "core/coverage.h"
#include "elements/region_text.h"
#include "runtime/property.h"
#include "transform/filter.h"

namespace cudafx::gst {

// How long an element waits for a box that suits it, before it says that none has come.
inline constexpr int kFramesBeforeWarning = 30;

// Zones and polygons, placed in the frame.
class Zones {
 public:
  // It warns through the filter.
  explicit Zones(Filter& filter) : filter_(filter) {}

  // Throws if any is malformed.
  void set(const std::string& zones, const std::string& size, const std::string& polygons = "");
  bool is_set() const { return !zones_.empty() || !polygons_.empty(); }

  struct Placed {
    struct Shape {
      Rect bounds;  // may reach outside the frame
      TimeRange when;
      std::optional<Coverage> polygon{};
    };
    std::vector<Shape> shapes;
    int off_frame = 0;  // how many of them lie wholly outside the frame

    // Those that count on a frame of this time.
    auto at(TimeRange time) const {
      return shapes |
             std::views::filter([time](const Shape& shape) { return shape.when.overlaps(time); });
    }
  };

  // To be called with each frame. Warns of those that miss it. If its size is another than that for
  // which pixels were given, warns too, or throws if `is_strict`.
  const std::shared_ptr<const Placed>& place(Size frame, bool is_strict = false);
  void restart() { frame_ = first_frame_ = {}; }

 private:
  bool has_pixels() const;

  Filter& filter_;
  std::vector<Zone> zones_;
  std::vector<Polygon> polygons_;
  Size written_for_;  // empty unless the user has said

  Size first_frame_;  // since they were set
  Size frame_;
  std::shared_ptr<const Placed> placed_;
};

// The boxes that count, by label and confidence.
class BoxChoice {
 public:
  explicit BoxChoice(Filter& filter, const char* property = "labels")
      : filter_(filter), property_(property) {}

  // Throws if the labels are malformed.
  void set(const std::string& labels, double min_confidence);
  bool is_set() const { return !labels_.empty(); }

  bool wants(const Box& box) { return is_confident(box) && verdict(box.label) != Verdict::Other; }
  // Whether it also has a label that the list spells out.
  bool names(const Box& box) { return is_confident(box) && verdict(box.label) == Verdict::Named; }

  // The list, for a message.
  std::string quoted_labels() const;

  // To be called with each frame. Warns of a listed label that never matches while others come.
  void watch(std::span<const GQuark> labels);
  void watch(std::span<const Box> boxes);
  // The same at the end of a stream that was too short for that.
  void conclude();
  void restart();

 private:
  enum class Verdict : uint8_t { Other, Any, Named };

  bool is_confident(const Box& box) const;
  Verdict verdict(GQuark label);
  void warn();

  Filter& filter_;
  const char* property_;
  std::vector<std::string> labels_;
  float min_confidence_ = 0;
  std::unordered_map<GQuark, Verdict> verdicts_;  // of all labels that have come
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
