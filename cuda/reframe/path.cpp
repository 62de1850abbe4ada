#include "reframe/path.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "reframe/tuning.h"

namespace cudafx::detail::reframe {
namespace {

// The factor by which the durations of tuning.h are stretched, in frames. A faster stream has more
// frames for the same move. A slower one has fewer, unless it looks ahead.
double time_scale(const PathParams& params) {
  return max(params.rate / 30, params.looks_ahead ? 1.0 : 0.0) * 2 * params.smoothness;
}

// How far ahead the camera aims, on average.
int anticipation_frames(const PathParams& params) {
  // In a slow stream, subjects are quick compared with the window, which then does better to cut
  // their corners.
  const double anticipation =
      kAnticipationFrames * (params.looks_ahead ? clamp(20 / params.rate, 1.0, 1.6) : 1);
  return static_cast<int>(std::ceil(anticipation * time_scale(params)));
}

// In pixels a frame squared. A camera that can't look ahead has to react more quickly.
double acceleration_limit(const PathParams& params) {
  return kMaxAcceleration * params.width * (params.looks_ahead ? 1 : 2) /
         std::pow(time_scale(params), 2);
}

// The highest speed from which steady braking ends within `distance`, including this frame's step.
// It holds back some of `max_acceleration`, since the last step is seldom a whole one.
double braking_speed(double distance, double max_acceleration) {
  const double braking = 0.85 * max_acceleration;
  distance = max(distance, 0.0);
  return min(distance, std::sqrt(braking * (2 * distance + braking / 4)) - braking / 2);
}

}  // namespace

void CameraPath::Controller::steer(const std::vector<double>& targets, Extent range,
                                   double dead_zone, const PathParams& params) {
  const double anticipation = anticipation_frames(params);
  if (anticipation == 0) {
    *this = {clamp(targets[0], range.begin, range.end)};
    return;
  }
  const double max_acceleration = acceleration_limit(params);
  // The goal may lie beyond the end of the range. If it lay right at the end, the camera would
  // never quite get there.
  const auto goal_towards = [&](int direction) {
    const double overshoot = params.window / 4;
    double sum = 0;
    for (const double target : targets)
      sum += clamp(target, range.begin - (direction < 0 ? overshoot : 0),
                   range.end + (direction > 0 ? overshoot : 0));
    return sum / static_cast<double>(targets.size());
  };
  const auto room_towards = [&](int direction) {
    return direction > 0 ? range.end - position : position - range.begin;
  };

  const int direction = goal_towards(0) > position ? 1 : -1;
  const bool reverses = direction == -last_heading;
  seconds_since_reversal += 1 / params.rate;
  if (heading == 0 && direction * (goal_towards(direction) - position) > dead_zone &&
      room_towards(direction) > 0.5 &&
      (!reverses || seconds_since_reversal > kSecondsBetweenReversals * 2 * params.smoothness)) {
    heading = last_heading = direction;
    if (reverses) seconds_since_reversal = 0;
  }
  if (heading == 0) return;

  // From here on, speeds are positive in the direction of `heading`.
  const auto [lowest, highest] = std::ranges::minmax(targets);
  const double desired =
      min(heading * (goal_towards(heading) - position) / (anticipation + 1),
          braking_speed(heading > 0 ? highest - position : position - lowest, max_acceleration));
  const double before = heading * speed;
  // This gain makes the response critically damped.
  double after = before + clamp((desired - before) * min(4 / (anticipation + 1), 1.0),
                                -max_acceleration, max_acceleration);
  after = clamp(after, 0.0, braking_speed(room_towards(heading), max_acceleration));
  if (const double crawl = max_acceleration / 16; desired < crawl && before < crawl) heading = 0;
  speed = heading * after;
  position += speed;
}

// Returns the number of frames between the detections around `frame`, since a detector may skip
// most frames.
int CameraPath::detection_interval(int frame, int known, const PathParams& params) const {
  const auto seen_from = [&](int from, int direction) {
    while (from >= 0 && from < known && !observations_[from].subject) from += direction;
    return from;
  };
  int later = seen_from(frame + 1, 1);
  if (later == known) later = seen_from(frame, -1);
  const int earlier = seen_from(later - 1, -1);
  return earlier >= 0 && later - earlier <= kMaxDetectionInterval * params.rate ? later - earlier
                                                                                : 1;
}

// Estimates where the subject is at `frame`, by a weighted least-squares line through the
// observations around it. That bridges gaps, smooths noise, and extrapolates beyond the `known`
// frames.
std::optional<Extent> CameraPath::estimate(int frame, int known, int interval,
                                           const PathParams& params) const {
  const int at = min(frame, known - 1);
  const int radius = max(static_cast<int>(std::ceil(kFitSeconds * params.rate)), 5 * interval / 2);
  const Subject* nearest = nullptr;
  for (int away = 0; nearest == nullptr && (away <= radius || at + away < known); ++away) {
    for (const int i : {at + away, at - min(away, radius)}) {
      if (i < 0 || i >= known) continue;
      if (const auto& subject = observations_[i].subject) nearest = &*subject;
    }
  }
  if (nearest == nullptr) return std::nullopt;
  if (params.smoothness == 0) return nearest->extent;

  double weights = 0, times = 0, squares = 0, centres = 0, products = 0, lengths = 0;
  for (int i = max(at - radius, 0); i < min(at + radius + 1, known); ++i) {
    const std::optional<Subject>& subject = observations_[i].subject;
    if (!subject || subject->identity != nearest->identity) continue;
    const double time = i - frame;
    const double weight = 1 - std::abs(i - at) / (radius + 1.0);
    weights += weight;
    times += weight * time;
    squares += weight * time * time;
    centres += weight * subject->extent.centre();
    products += weight * time * subject->extent.centre();
    lengths += weight * subject->extent.length();
  }
  if (weights == 0) return nearest->extent;
  // Where detections are far apart there may be only one of this subject, and the tracker's speed
  // is then all there is to go by.
  const double prior = interval > 2 ? nearest->speed / params.rate : 0;
  const double speed = (products - times * centres / weights + kSpeedRegularisation * prior) /
                       (squares - times * times / weights + kSpeedRegularisation);
  const double centre = (centres - speed * times) / weights;
  return Extent{centre - lengths / weights / 2, centre + lengths / weights / 2};
}

Extent CameraPath::advance(const PathParams& params) {
  const bool jumps = !std::exchange(has_started_, true) || observations_[next_].starts_shot;
  const int past =
      jumps ? 0 : min(next_, static_cast<int>(2 * kMaxDetectionInterval * params.rate));
  observations_.erase(observations_.begin(), observations_.begin() + (next_ - past));
  next_ = past + 1;
  const auto known =
      static_cast<int>(std::find_if(observations_.begin() + next_, observations_.end(),
                                    std::mem_fn(&Observation::starts_shot)) -
                       observations_.begin());

  if (jumps) {
    centre_ = {params.side / 2};
    length_ = {};
  }
  length_.position =
      clamp(length_.position, params.window, params.zooms ? params.side : params.window);

  std::vector<double> centres;
  std::vector<double> target_lengths;
  Extent subject{centre_.position, centre_.position};
  double target_length = length_.position;
  int interval = 1;
  for (int frame = past; frame <= past + 2 * anticipation_frames(params); ++frame) {
    if (frame < known) interval = detection_interval(frame, known, params);
    if (const std::optional<Extent> next = estimate(frame, known, interval, params)) {
      subject = *next;
      target_length = kZoomMargin * subject.length();
    }
    centres.push_back(subject.centre());
    target_lengths.push_back(target_length);
  }
  if (params.zooms && jumps)
    length_.position = clamp(target_lengths[0], params.window, params.side);
  if (params.zooms && !jumps)
    length_.steer(target_lengths, {params.window, params.side}, 0.08 * params.window, params);

  const double half = length_.position / 2;
  const Extent range{half, params.side - half};
  centre_.position = clamp(centre_.position, range.begin, range.end);
  if (jumps) {
    for (double& centre : centres) centre = clamp(centre, range.begin, range.end);
    // Start on a whole chroma sample, where a window that isn't scaled is a plain copy.
    centre_.position = min(half + 2 * std::round((centres[0] - half) / 2), range.end);
    // If the subject is moving already, so is the camera.
    if (const double moved = centres.back() - centres[0];
        centres.size() > 1 && std::abs(moved) > params.window / 8 && params.looks_ahead) {
      const double room = moved > 0 ? range.end - centre_.position : centre_.position - range.begin;
      centre_.heading = centre_.last_heading = moved > 0 ? 1 : -1;
      centre_.speed = centre_.heading * clamp(centre_.heading * (centres[1] - centres[0]), 0.0,
                                              braking_speed(room, acceleration_limit(params)));
    }
  } else {
    const double spare = 2 * half - subject.length();
    centre_.steer(centres, range, clamp(spare / 5, 0.07 * params.window, 0.15 * params.window),
                  params);
  }
  return {centre_.position - half, centre_.position + half};
}

}  // namespace cudafx::detail::reframe
