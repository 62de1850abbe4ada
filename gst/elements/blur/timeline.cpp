#include "elements/blur/timeline.h"

#include <algorithm>
#include <map>

#include "runtime/plan.h"

namespace cudafx::gst {
namespace {

constexpr double kReachInSizes = 4;

Point centre_of(const Rect& box) {
  return {box.x + box.width / 2.0, box.y + box.height / 2.0};
}

Rect between(const Rect& from, const Rect& to, double share) {
  const auto part_way = [&](int a, int b) { return std::lerp(a, b, share); };
  return bounded_rect(part_way(from.x, to.x), part_way(from.y, to.y),
                      part_way(from.width, to.width), part_way(from.height, to.height));
}

// Earlier detections, each of which may be claimed as the same object by one new detection.
class Candidates {
 public:
  struct Match {
    double distance = HUGE_VAL;  // negative for the same tracking id
    size_t index = 0;
  };

  // They are in the order of their centres, from left to right.
  explicit Candidates(std::vector<const Detection*> earlier)
      : earlier_(std::move(earlier)), is_claimed_(earlier_.size()) {
    for (size_t i = 0; i < earlier_.size(); ++i) {
      if (const auto& track = earlier_[i]->track) by_track_[*track] = i;
    }
  }

  Match nearest(const Detection& detection) const {
    const auto tracked = detection.track ? by_track_.find(*detection.track) : by_track_.end();
    if (tracked != by_track_.end() && !is_claimed_[tracked->second]) return {-1, tracked->second};

    const Point centre = centre_of(detection.box);
    const int count = static_cast<int>(earlier_.size());
    const int start =
        first_reaching(count, [&](int i) { return centre_of(earlier_[i]->box).x >= centre.x; });
    const double reach = kReachInSizes * greater(detection.box.width, detection.box.height);
    Match best;
    for (const int step : {-1, 1}) {
      for (int i = step < 0 ? start - 1 : start; i >= 0 && i < count; i += step) {
        const Point other = centre_of(earlier_[i]->box);
        const double across = std::abs(other.x - centre.x);
        if (across > reach || across >= best.distance) break;
        if (is_claimed_[i] || earlier_[i]->label != detection.label) continue;
        const double down = other.y - centre.y;
        const double distance = std::sqrt(across * across + down * down);
        if (distance <= reach && distance < best.distance)
          best = {distance, static_cast<size_t>(i)};
      }
    }
    return best;
  }

  void claim(size_t index) { is_claimed_[index] = true; }
  bool is_claimed(size_t index) const { return is_claimed_[index]; }

 private:
  std::vector<const Detection*> earlier_;
  std::vector<bool> is_claimed_;
  std::map<uint64_t, size_t> by_track_;
};

}  // namespace

void Timeline::add(uint64_t number, std::vector<Detection> detections, bool interpolates) {
  if (interpolates) {
    match(detections, present_ + std::ssize(coming_) + 1);
  } else {
    last_seen_.clear();
  }
  coming_.push_back({number, std::move(detections)});
}

// The closest pairs first, so that a neighbour who is seen in every frame keeps its own past.
void Timeline::match(std::span<const Detection> detections, int64_t frame) {
  std::ranges::sort(last_seen_, {},
                    [](const Dated& seen) { return centre_of(seen.detection.box).x; });
  std::vector<const Detection*> earlier;
  earlier.reserve(last_seen_.size());
  for (const Dated& seen : last_seen_) earlier.push_back(&seen.detection);
  Candidates candidates(std::move(earlier));

  std::multimap<double, const Detection*> by_distance;
  for (const Detection& detection : detections)
    by_distance.emplace(candidates.nearest(detection).distance, &detection);
  std::vector<Dated> seen;
  for (const auto& [least_distance, detection] : by_distance) {
    seen.push_back({*detection, frame});
    const auto [distance, index] = candidates.nearest(*detection);
    if (distance == HUGE_VAL) continue;
    candidates.claim(index);
    if (last_seen_[index].frame + 1 < frame) moves_.push_back({last_seen_[index], seen.back()});
  }
  for (size_t i = 0; i < last_seen_.size(); ++i) {
    if (!candidates.is_claimed(i) && frame - last_seen_[i].frame <= kMostLookAhead)
      seen.push_back(last_seen_[i]);
  }
  last_seen_ = std::move(seen);
}

void Timeline::advance_to(uint64_t number, int hold) {
  for (; !coming_.empty() && coming_.front().number <= number; coming_.pop_front()) {
    ++present_;
    std::vector<Detection>& arrived = coming_.front().detections;
    // A box that stands still is one region, however long it is held.
    std::vector<Rect> renewed;
    for (const Detection& detection : arrived) {
      if (hold > 0 && !detection.outline) renewed.push_back(detection.box);
    }
    std::ranges::sort(renewed);
    std::erase_if(held_, [&](const Dated& held) {
      return present_ - held.frame > hold ||
             (!held.detection.outline && std::ranges::binary_search(renewed, held.detection.box));
    });
    for (Detection& detection : arrived) held_.push_back({std::move(detection), present_});
  }
  interpolate();
}

void Timeline::interpolate() {
  std::erase_if(moves_, [this](const Move& move) { return move.to.frame <= present_; });
  interpolated_.clear();
  for (const auto& [from, to] : moves_) {
    if (from.frame >= present_) continue;
    const Rect box = between(
        from.detection.box, to.detection.box,
        static_cast<double>(present_ - from.frame) / static_cast<double>(to.frame - from.frame));
    // The object's shape could by now be that of either end.
    for (const Detection* end : {&from.detection, &to.detection}) {
      Detection& moved = interpolated_.emplace_back(Detection{box});
      if (!end->outline) break;
      moved.outline = std::make_shared<Coverage>(end->outline->stretched(end->box, box));
    }
  }
}

}  // namespace cudafx::gst
