// A frame between two boxes of an object is covered by the line through them. With prediction it is
// also covered by the line through the two before, and by that through the two after. For steady
// motion these are one place, and where two boxes were wrongly taken for one object, another line
// is still right.

#include "elements/blur/timeline.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "elements/blur/matching.h"
#include "elements/blur/trajectory.h"
#include "runtime/plan.h"

namespace cudafx::gst {
namespace {

// Longer steps are cut to this, so that no sum of them overflows.
constexpr GstClockTime kLongestStep = 3600 * GST_SECOND;

}  // namespace

// The clock always goes forward, whatever the timestamps do.
int64_t Timeline::advance_clock(const Snapshot& picture) {
  const GstClockTime last = std::exchange(latest_running_time_, picture.time);
  const GstClockTime period = picture.period > 0 ? picture.period : kUsualPeriod;
  const bool is_later = GST_CLOCK_TIME_IS_VALID(picture.time) && picture.time > last;
  return latest_.time +=
         static_cast<int64_t>(min(is_later ? picture.time - last : period, kLongestStep));
}

void Timeline::add(const Snapshot& picture, Entry entry, const Persistence& terms) {
  const int64_t time = advance_clock(picture);
  if (std::exchange(latest_number_, entry.number) != entry.number) ++latest_.frame;
  if (!terms.follows_objects()) tracks_.clear();
  if (const Size before = std::exchange(latest_.size, picture.size); before != picture.size) {
    for (Track& track : tracks_) {
      track.last.detection = track.last.detection.resized(before, picture.size);
      if (track.previous)
        track.previous->detection = track.previous->detection.resized(before, picture.size);
    }
  }

  if (terms.follows_objects()) {
    std::vector<Detection>& all = entry.detections;
    std::ranges::stable_sort(all, std::greater{}, &Detection::age);
    for (auto first = all.begin(); first != all.end();) {
      const GstClockTime age = first->age;
      const auto end = std::find_if(first, all.end(), [&](auto& d) { return d.age != age; });
      follow({first, end}, time - static_cast<int64_t>(min(age, kLongestStep)),
             entry.is_skipped || age > 0);
      first = end;
    }
  }
  coming_.push_back({std::move(entry), picture.size, time, latest_.frame});
}

void Timeline::follow(std::span<const Detection> detections, int64_t time, bool is_late) {
  std::erase_if(tracks_, [this](const Track& track) {
    return latest_.frame - track.last.frame > kMostLookAhead;
  });
  std::vector<const Detection*> earlier;
  earlier.reserve(tracks_.size());
  for (const Track& track : tracks_) earlier.push_back(&track.last.detection);

  std::vector<bool> continues(detections.size());
  for (const Match& match : match_detections(earlier, detections)) {
    Track& track = tracks_[match.earlier];
    const Dated now{detections[match.later], time, latest_.frame};
    const Dated& last = track.last;
    if (last.time >= time) continue;
    const auto add_leg = [&](const Dated& from, const Dated& to, int64_t begin, int64_t end) {
      if (end > present_.time) legs_.push_back({from, to, latest_.size, begin, end});
    };
    const bool has_frames_between = last.frame + (track.is_late ? 0 : 1) < now.frame;
    if (has_frames_between) add_leg(last, now, last.time, time);
    if (match.is_doubtful) continue;
    if (has_frames_between && track.previous) add_leg(*track.previous, last, last.time, time);
    if (track.has_frames_before)
      add_leg(last, now, track.previous ? track.previous->time : INT64_MIN, last.time);
    track = {now, last, is_late, has_frames_between};
    continues[match.later] = true;
  }
  for (size_t i = 0; i < detections.size(); ++i) {
    if (!continues[i]) tracks_.push_back({{detections[i], time, latest_.frame}, {}, is_late});
  }
}

bool Timeline::is_held(const Dated& dated, const Persistence& terms) const {
  return present_.frame - dated.frame <= terms.hold ||
         present_.time - dated.time <= terms.hold_time;
}

void Timeline::advance_to(uint64_t number, const Persistence& terms) {
  for (; !coming_.empty() && coming_.front().entry.number <= number; coming_.pop_front()) {
    auto& [entry, size, time, frame] = coming_.front();
    if (entry.starts_stream && terms.reveals) held_.clear();
    if (size != present_.size) {
      for (Dated& held : held_) held.detection = held.detection.resized(present_.size, size);
    }
    present_ = {size, time, frame};

    // A box that stands still is one region, however long it is held.
    std::vector<Rect> renewed;
    renewed.reserve(entry.detections.size());
    for (const Detection& detection : entry.detections) {
      if ((terms.hold > 0 || terms.hold_time > 0) && !detection.outline)
        renewed.push_back(detection.box);
    }
    std::ranges::sort(renewed);
    std::erase_if(held_, [&](const Dated& held) {
      return !is_held(held, terms) ||
             (!held.detection.outline && std::ranges::binary_search(renewed, held.detection.box));
    });
    for (Detection& detection : entry.detections)
      held_.push_back({std::move(detection), time, frame});
  }
  std::erase_if(legs_, [this](const Leg& leg) { return leg.end <= present_.time; });
}

void Timeline::cover_from(const Leg& leg, const Persistence& terms, const Visit& visit) const {
  if (present_.time <= leg.begin) return;
  const double share = static_cast<double>(present_.time - leg.from.time) /
                       static_cast<double>(leg.to.time - leg.from.time);
  if ((share < 0 || share > 1) && !(terms.predicts && is_held(leg.to, terms))) return;
  for (const Detection& detection :
       extrapolate(leg.from.detection, leg.to.detection, share, leg.size))
    visit(detection.resized(leg.size, present_.size));
}

void Timeline::cover(uint64_t number, const Persistence& terms, const Visit& visit) {
  advance_to(number, terms);
  for (const Dated& held : held_) visit(held.detection);
  if (terms.reveals) return;
  for (const Picture& picture : coming_) {
    for (const Detection& detection : picture.entry.detections)
      visit(detection.resized(picture.size, present_.size));
  }
  for (const Leg& leg : legs_) cover_from(leg, terms, visit);
  for (const Track& track : tracks_) {
    if (track.previous && track.last.time < present_.time)
      cover_from({*track.previous, track.last, latest_.size, track.last.time, INT64_MAX}, terms,
                 visit);
  }
}

}  // namespace cudafx::gst
