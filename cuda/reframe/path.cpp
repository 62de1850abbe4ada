#include "reframe/path.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/portable.h"

namespace cudafx {
namespace {

// Those that a subject's course is fitted to, on either side.
constexpr double kSecondsFitted = 0.5;
// The longest that a detector may take from one run to the next.
constexpr double kMostSecondsBetweenBoxes = 2;
// In frames squared. It keeps the noise of a first few boxes from passing for speed.
constexpr double kDoubtOfSpeed = 3;
constexpr double kRoomAroundSubjects = 1.25;

// The rest is for a smoothness of 0.5 and 30 frames a second.
constexpr double kFramesOfLead = 7.5;
constexpr double kAcceleration = 0.00145;  // of the width, from one frame to the next
constexpr double kSecondsBetweenTurns = 2;

// A faster stream has more frames for the same move. A slower one that looks ahead needs as many.
double frames_for_one(const PathTerms& terms) {
  return max(terms.rate / 30, terms.looks_ahead ? 1.0 : 0.0) * 2 * terms.smoothness;
}

// How far the operator thinks ahead, on average.
int lead_for(const PathTerms& terms) {
  // In a slow stream subjects are quick for the window, which does better to cut their corners.
  const double lead = kFramesOfLead * (terms.looks_ahead ? clamp(20 / terms.rate, 1.0, 1.6) : 1);
  return static_cast<int>(std::ceil(lead * frames_for_one(terms)));
}

// Of speed, in a frame. One who can't see what is coming has to be quicker.
double most_change_for(const PathTerms& terms) {
  return kAcceleration * terms.width * (terms.looks_ahead ? 1 : 2) /
         std::pow(frames_for_one(terms), 2);
}

// The speed from which steady braking ends within `distance`, this frame's step included.
// It spares some of `most_change`, since the last step is seldom a whole one.
double stoppable(double distance, double most_change) {
  const double braking = 0.85 * most_change;
  distance = max(distance, 0.0);
  return min(distance, std::sqrt(braking * (2 * distance + braking / 4)) - braking / 2);
}

}  // namespace

void CameraPath::Control::steer(const std::vector<double>& wanted, Extent range, double slack,
                                const PathTerms& terms) {
  const double lead = lead_for(terms);
  if (lead == 0) {
    *this = {clamp(wanted[0], range.begin, range.end)};
    return;
  }
  const double most_change = most_change_for(terms);
  // Aiming right at the end of the range, it would never quite get there.
  const auto goal_towards = [&](int way) {
    const double beyond = terms.window / 4;
    double sum = 0;
    for (const double place : wanted)
      sum += clamp(place, range.begin - (way < 0 ? beyond : 0), range.end + (way > 0 ? beyond : 0));
    return sum / static_cast<double>(wanted.size());
  };
  const auto room_towards = [&](int way) {
    return way > 0 ? range.end - position : position - range.begin;
  };

  const int way = goal_towards(0) > position ? 1 : -1;
  const bool turns = way == -last_heading;
  seconds_since_turn += 1 / terms.rate;
  if (heading == 0 && way * (goal_towards(way) - position) > slack && room_towards(way) > 0.5 &&
      (!turns || seconds_since_turn > kSecondsBetweenTurns * 2 * terms.smoothness)) {
    heading = last_heading = way;
    if (turns) seconds_since_turn = 0;
  }
  if (heading == 0) return;

  // From here on, forward is the way that it is heading.
  const auto [lowest, highest] = std::ranges::minmax(wanted);
  const double desired =
      min(heading * (goal_towards(heading) - position) / (lead + 1),
          stoppable(heading > 0 ? highest - position : position - lowest, most_change));
  const double before = heading * speed;
  // This gain damps it critically.
  double after =
      before + clamp((desired - before) * min(4 / (lead + 1), 1.0), -most_change, most_change);
  after = clamp(after, 0.0, stoppable(room_towards(heading), most_change));
  if (const double crawl = most_change / 16; desired < crawl && before < crawl) heading = 0;
  speed = heading * after;
  position += speed;
}

// The frames from one sighting to the next, around `frame`: a detector may skip most of them.
int CameraPath::spacing_around(int frame, int known, const PathTerms& terms) const {
  const auto seen_from = [&](int from, int way) {
    while (from >= 0 && from < known && !sightings_[from].subject) from += way;
    return from;
  };
  int later = seen_from(frame + 1, 1);
  if (later == known) later = seen_from(frame, -1);
  const int earlier = seen_from(later - 1, -1);
  return earlier >= 0 && later - earlier <= kMostSecondsBetweenBoxes * terms.rate ? later - earlier
                                                                                  : 1;
}

// Where the subject is at a frame, by a straight line through the sightings around it. That bridges
// gaps, evens out noise, and carries on beyond the `known` frames.
std::optional<Extent> CameraPath::expected(int frame, int known, int spacing,
                                           const PathTerms& terms) const {
  const int at = min(frame, known - 1);
  const int reach = max(static_cast<int>(std::ceil(kSecondsFitted * terms.rate)), 5 * spacing / 2);
  const Subject* nearest = nullptr;
  for (int away = 0; nearest == nullptr && (away <= reach || at + away < known); ++away) {
    for (const int i : {at + away, at - min(away, reach)}) {
      if (i < 0 || i >= known) continue;
      if (const auto& subject = sightings_[i].subject) nearest = &*subject;
    }
  }
  if (nearest == nullptr) return std::nullopt;
  if (terms.smoothness == 0) return nearest->extent;

  double weights = 0, times = 0, squares = 0, centres = 0, products = 0, lengths = 0;
  for (int i = max(at - reach, 0); i < min(at + reach + 1, known); ++i) {
    const std::optional<Subject>& subject = sightings_[i].subject;
    if (!subject || subject->identity != nearest->identity) continue;
    const double time = i - frame;
    const double weight = 1 - std::abs(i - at) / (reach + 1.0);
    weights += weight;
    times += weight * time;
    squares += weight * time * time;
    centres += weight * subject->extent.centre();
    products += weight * time * subject->extent.centre();
    lengths += weight * subject->extent.length();
  }
  if (weights == 0) return nearest->extent;
  // Where sightings are far apart there may be only one of this subject, and then the lead's speed
  // is all there is to go by.
  const double prior = spacing > 2 ? nearest->speed / terms.rate : 0;
  const double speed = (products - times * centres / weights + kDoubtOfSpeed * prior) /
                       (squares - times * times / weights + kDoubtOfSpeed);
  const double centre = (centres - speed * times) / weights;
  return Extent{centre - lengths / weights / 2, centre + lengths / weights / 2};
}

Extent CameraPath::advance(const PathTerms& terms) {
  const bool jumps = !std::exchange(has_started_, true) || sightings_[next_].starts_shot;
  const int past =
      jumps ? 0 : min(next_, static_cast<int>(2 * kMostSecondsBetweenBoxes * terms.rate));
  sightings_.erase(sightings_.begin(), sightings_.begin() + (next_ - past));
  next_ = past + 1;
  const auto known = static_cast<int>(std::find_if(sightings_.begin() + next_, sightings_.end(),
                                                   std::mem_fn(&Sighting::starts_shot)) -
                                      sightings_.begin());

  if (jumps) {
    centre_ = {terms.side / 2};
    length_ = {};
  }
  length_.position = clamp(length_.position, terms.window, terms.zooms ? terms.side : terms.window);

  std::vector<double> centres;
  std::vector<double> lengths_wanted;
  Extent subject{centre_.position, centre_.position};
  double length_wanted = length_.position;
  int spacing = 1;
  for (int frame = past; frame <= past + 2 * lead_for(terms); ++frame) {
    if (frame < known) spacing = spacing_around(frame, known, terms);
    if (const std::optional<Extent> next = expected(frame, known, spacing, terms)) {
      subject = *next;
      length_wanted = kRoomAroundSubjects * subject.length();
    }
    centres.push_back(subject.centre());
    lengths_wanted.push_back(length_wanted);
  }
  if (terms.zooms && jumps) length_.position = clamp(lengths_wanted[0], terms.window, terms.side);
  if (terms.zooms && !jumps)
    length_.steer(lengths_wanted, {terms.window, terms.side}, 0.08 * terms.window, terms);

  const double half = length_.position / 2;
  const Extent range{half, terms.side - half};
  centre_.position = clamp(centre_.position, range.begin, range.end);
  if (jumps) {
    for (double& centre : centres) centre = clamp(centre, range.begin, range.end);
    // On whole chroma samples, where a window that isn't scaled is only a copy.
    centre_.position = min(half + 2 * std::round((centres[0] - half) / 2), range.end);
    // It is under way already if the subject is.
    if (const double moved = centres.back() - centres[0];
        centres.size() > 1 && std::abs(moved) > terms.window / 8 && terms.looks_ahead) {
      const double room = moved > 0 ? range.end - centre_.position : centre_.position - range.begin;
      centre_.heading = centre_.last_heading = moved > 0 ? 1 : -1;
      centre_.speed = centre_.heading * clamp(centre_.heading * (centres[1] - centres[0]), 0.0,
                                              stoppable(room, most_change_for(terms)));
    }
  } else {
    const double spare = 2 * half - subject.length();
    centre_.steer(centres, range, clamp(spare / 5, 0.07 * terms.window, 0.15 * terms.window),
                  terms);
  }
  return {centre_.position - half, centre_.position + half};
}

}  // namespace cudafx
