// The `zones` and `labels` properties, which the blur and the seam carver share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/filter.h"

namespace cudafx::gst {

class RegionChoice {
 public:
  // Throws if either is malformed.
  void set(const std::string& zones, const std::string& labels);

  // Whether either property says anything.
  bool is_set() const { return !zones_.empty() || !labels_.empty(); }
  bool wants(const Box& box) const;

  // Warns, once for each frame size, of zones that miss the frame.
  const std::vector<Rect>& zones_for(const Filter& filter);

 private:
  std::vector<Rect> zones_;
  std::vector<GQuark> labels_;
  Size checked_size_;
};

}  // namespace cudafx::gst
