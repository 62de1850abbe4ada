// A frame between two boxes of an object is covered by interpolating between them. With prediction,
// it is also covered by extrapolating from the two boxes before and from the two after. For steady
// motion all three agree. If two boxes were wrongly matched as one object, one of the other
// estimates is still right.

#include "elements/blur/timeline.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "elements/blur/matching.h"
#include "elements/blur/trajectory.h"
#include "runtime/plan.h"

namespace cudafx::gst {
namespace {

// Steps in time are clamped to this, so that their sum cannot overflow.
constexpr GstClockTime kMaxTimeStep = 3600 * GST_SECOND;

}  // namespace

// The timeline's clock is strictly increasing, whatever the timestamps do.
int64_t Timeline::advance_clock(const Snapshot& picture) {
  const GstClockTime last = std::exchange(latest_running_time_, picture.time);
  const GstClockTime period = picture.period > 0 ? picture.period : kDefaultFrameDuration;
  const bool is_later = GST_CLOCK_TIME_IS_VALID(picture.time) && picture.time > last;
  return latest_.time +=
         static_cast<int64_t>(min(is_later ? picture.time - last : period, kMaxTimeStep));
}

void Timeline::add(const Snapshot& picture, Entry entry, const HoldPolicy& policy) {
  const int64_t time = advance_clock(picture);
  if (std::exchange(latest_number_, entry.number) != entry.number || entry.is_upcoming)
    ++latest_.frame;
  if (!policy.tracks_objects()) tracks_.clear();
  if (const Size before = std::exchange(latest_.size, picture.size); before != picture.size) {
    for (Track& track : tracks_) {
      track.last.detection = track.last.detection.resized(before, picture.size);
      if (track.previous)
        track.previous->detection = track.previous->detection.resized(before, picture.size);
    }
  }

  if (policy.tracks_objects()) {
    std::vector<Detection>& all = entry.detections;
    std::ranges::stable_sort(all, std::greater{}, &Detection::age);
    for (auto first = all.begin(); first != all.end();) {
      const GstClockTime age = first->age;
      const auto end = std::find_if(first, all.end(), [&](auto& d) { return d.age != age; });
      update_tracks({first, end}, time - static_cast<int64_t>(min(age, kMaxTimeStep)),
                    entry.is_skipped || age > 0);
      first = end;
    }
  }
  if (!entry.is_upcoming) queued_.push_back({std::move(entry), latest_});
}

void Timeline::update_tracks(std::span<const Detection> detections, int64_t time, bool is_late) {
  std::erase_if(tracks_, [this](const Track& track) {
    return latest_.frame - track.last.frame > kMaxLookAhead;
  });
  std::vector<const Detection*> earlier;
  earlier.reserve(tracks_.size());
  for (const Track& track : tracks_) earlier.push_back(&track.last.detection);

  std::vector<bool> continues(detections.size());
  for (const Match& match : match_detections(earlier, detections)) {
    Track& track = tracks_[match.earlier];
    const TimedDetection now{detections[match.later], time, latest_.frame};
    const TimedDetection& last = track.last;
    if (last.time >= time) continue;
    const auto add_motion = [&](const TimedDetection& from, const TimedDetection& to, int64_t begin,
                                int64_t end) {
      if (end > present_.time) motions_.push_back({from, to, latest_.size, begin, end});
    };
    const bool has_frames_between = last.frame + (track.is_late ? 0 : 1) < now.frame;
    if (has_frames_between) add_motion(last, now, last.time, time);
    if (match.is_doubtful) continue;
    if (has_frames_between && track.previous) add_motion(*track.previous, last, last.time, time);
    if (track.has_frames_before)
      add_motion(last, now, track.previous ? track.previous->time : INT64_MIN, last.time);
    track = {now, last, is_late, has_frames_between};
    continues[match.later] = true;
  }
  for (size_t i = 0; i < detections.size(); ++i) {
    if (!continues[i]) tracks_.push_back({{detections[i], time, latest_.frame}, {}, is_late});
  }
}

bool Timeline::is_held(const TimedDetection& timed, const HoldPolicy& policy) const {
  return present_.frame - timed.frame <= policy.hold ||
         present_.time - timed.time <= policy.hold_time;
}

void Timeline::advance_to(uint64_t number, const HoldPolicy& policy) {
  for (; !queued_.empty() && queued_.front().entry.number <= number; queued_.pop_front()) {
    auto& [entry, moment] = queued_.front();
    if (entry.starts_stream && policy.reveals) held_.clear();
    if (moment.size != present_.size) {
      for (TimedDetection& held : held_)
        held.detection = held.detection.resized(present_.size, moment.size);
    }
    present_ = moment;

    // A new box replaces an identical held one, so that a still object is one region however long
    // the hold.
    std::vector<Rect> renewed;
    renewed.reserve(entry.detections.size());
    for (const Detection& detection : entry.detections) {
      if ((policy.hold > 0 || policy.hold_time > 0) && !detection.outline)
        renewed.push_back(detection.box);
    }
    std::ranges::sort(renewed);
    std::erase_if(held_, [&](const TimedDetection& held) {
      return !is_held(held, policy) ||
             (!held.detection.outline && std::ranges::binary_search(renewed, held.detection.box));
    });
    for (Detection& detection : entry.detections)
      held_.push_back({std::move(detection), moment.time, moment.frame});
  }
  std::erase_if(motions_,
                [this](const MotionSegment& motion) { return motion.end <= present_.time; });
}

void Timeline::cover_from(const MotionSegment& motion, const HoldPolicy& policy,
                          const Visit& visit) const {
  if (present_.time <= motion.begin) return;
  const double progress = static_cast<double>(present_.time - motion.from.time) /
                          static_cast<double>(motion.to.time - motion.from.time);
  if ((progress < 0 || progress > 1) && !(policy.predicts && is_held(motion.to, policy))) return;
  for (const Detection& detection :
       extrapolate(motion.from.detection, motion.to.detection, progress, motion.size))
    visit(detection.resized(motion.size, present_.size));
}

void Timeline::cover(uint64_t number, const HoldPolicy& policy, const Visit& visit) {
  advance_to(number, policy);
  for (const TimedDetection& held : held_) visit(held.detection);
  if (policy.reveals) return;
  for (const QueuedPicture& picture : queued_) {
    for (const Detection& detection : picture.entry.detections)
      visit(detection.resized(picture.moment.size, present_.size));
  }
  for (const MotionSegment& motion : motions_) cover_from(motion, policy, visit);
  for (const Track& track : tracks_) {
    if (track.previous && track.last.time < present_.time)
      cover_from({*track.previous, track.last, latest_.size, track.last.time, INT64_MAX}, policy,
                 visit);
  }
}

}  // namespace cudafx::gst
