#include "elements/blur/matching.h"

#include <algorithm>
#include <tuple>

namespace cudafx::gst {
namespace {

// Without a tracking id, a match must lie within this many box sizes.
constexpr double kSearchRadiusInSizes = 4;

Point centre_of(const Rect& box) {
  return {box.x + box.width / 2.0, box.y + box.height / 2.0};
}

double search_radius_of(const Rect& box) {
  return kSearchRadiusInSizes * max(box.width, box.height);
}

// A nearest-neighbour index of the earlier detections. They are grouped by label, or by label and
// tracking id, and sorted by x within each group so that a search can stop early.
class Candidates {
 public:
  struct Nearest {
    double distance = HUGE_VAL;
    size_t index = 0;
  };

  Candidates(std::span<const Detection* const> earlier, std::span<const char> is_claimed,
             bool by_track)
      : is_claimed_(is_claimed), by_track_(by_track) {
    for (size_t i = 0; i < earlier.size(); ++i) {
      const Detection& detection = *earlier[i];
      if (is_claimed[i] != 0 || (by_track && !detection.track)) continue;
      entries_.push_back(entry_for(detection, i));
      largest_radius_ = max(largest_radius_, entries_.back().radius);
    }
    std::ranges::sort(entries_, {}, &Entry::order);
  }

  Nearest nearest(const Detection& detection) const {
    const Entry wanted = entry_for(detection, 0);
    const ptrdiff_t start =
        std::ranges::lower_bound(entries_, wanted.order(), {}, &Entry::order) - entries_.begin();
    Nearest best;
    for (const int step : {-1, 1}) {
      for (ptrdiff_t i = step < 0 ? start - 1 : start; i >= 0 && i < std::ssize(entries_);
           i += step) {
        const Entry& other = entries_[i];
        const double across = std::abs(other.centre.x - wanted.centre.x);
        if (other.group != wanted.group || across > max(wanted.radius, largest_radius_) ||
            across >= best.distance)
          break;
        if (is_claimed_[other.index] != 0) continue;
        const double down = other.centre.y - wanted.centre.y;
        const double distance = std::sqrt(across * across + down * down);
        if (distance <= max(wanted.radius, other.radius) && distance < best.distance)
          best = {distance, other.index};
      }
    }
    return best;
  }

 private:
  struct Entry {
    std::pair<GQuark, uint64_t> group;
    Point centre;
    double radius;
    size_t index;

    std::tuple<GQuark, uint64_t, double> order() const {
      return {group.first, group.second, centre.x};
    }
  };

  Entry entry_for(const Detection& detection, size_t index) const {
    return {{detection.label, by_track_ ? detection.track.value_or(0) : 0},
            centre_of(detection.box),
            by_track_ ? HUGE_VAL : search_radius_of(detection.box),
            index};
  }

  std::span<const char> is_claimed_;
  bool by_track_;
  std::vector<Entry> entries_;
  double largest_radius_ = 0;
};

}  // namespace

std::vector<Match> match_detections(std::span<const Detection* const> earlier,
                                    std::span<const Detection> later) {
  std::vector<Match> matches;
  std::vector<char> is_claimed(earlier.size());
  std::vector<char> is_matched(later.size());
  for (const bool by_track : {true, false}) {
    const Candidates candidates(earlier, is_claimed, by_track);
    std::vector<std::pair<double, size_t>> by_distance;
    for (size_t i = 0; i < later.size(); ++i) {
      if (is_matched[i] == 0 && (later[i].track || !by_track))
        by_distance.emplace_back(candidates.nearest(later[i]).distance, i);
    }
    // The closest pairs are matched first, so that a neighbouring object that is detected in every
    // frame keeps its own history.
    std::ranges::sort(by_distance);
    for (const auto& [least_distance, i] : by_distance) {
      const auto [distance, index] = candidates.nearest(later[i]);
      if (distance == HUGE_VAL) continue;
      const bool is_doubtful = !by_track && later[i].track && earlier[index]->track;
      matches.push_back({index, i, is_doubtful});
      is_matched[i] = 1;
      if (!is_doubtful) is_claimed[index] = 1;
    }
  }
  return matches;
}

}  // namespace cudafx::gst
