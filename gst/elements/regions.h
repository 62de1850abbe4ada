// The `zones` and `labels` properties, which the blur and the seam carver share.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "transform/filter.h"

namespace cudafx::gst {

class RegionChoice {
 public:
  // It warns through the filter.
  explicit RegionChoice(Filter& filter) : filter_(filter) {}

  // Throws if either is malformed.
  void set(const std::string& zones, const std::string& labels);

  // Whether either property says anything.
  bool is_set() const { return !zones_.empty() || !labels_.empty(); }
  const std::vector<Rect>& zones() const { return zones_; }
  bool wants(const Box& box);

  // To be called with each frame. Warns of zones that miss it, and of labels that never match.
  void watch(Size frame, std::span<const Box> boxes);
  void restart();

 private:
  void watch_labels(std::span<const Box> boxes);

  Filter& filter_;
  std::vector<Rect> zones_;
  Size checked_size_;

  std::vector<std::string> labels_;
  std::unordered_map<GQuark, bool> verdicts_;
  int frames_without_match_ = 0;
  std::set<std::string> labels_seen_;
};

}  // namespace cudafx::gst
