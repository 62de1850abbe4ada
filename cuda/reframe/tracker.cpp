#include "reframe/tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reframe/tuning.h"

namespace cudafx::detail::reframe {
namespace {

// Keeps the two outermost candidates, and the largest of the rest.
void limit_candidates(std::vector<Candidate>& candidates) {
  if (candidates.size() <= kMaxCandidates) return;
  const auto begin_of = [](const Candidate& candidate) { return candidate.extent.begin; };
  const auto end_of = [](const Candidate& candidate) { return candidate.extent.end; };
  const auto first = candidates.begin();
  std::iter_swap(first, std::ranges::min_element(candidates, {}, begin_of));
  std::iter_swap(first + 1, std::ranges::max_element(first + 1, candidates.end(), {}, end_of));
  std::ranges::partial_sort(first + 2, first + kMaxCandidates, candidates.end(), std::greater{},
                            &Candidate::area);
  candidates.resize(kMaxCandidates);
}

}  // namespace

// A track that has missed several detections may have left, so it is extrapolated no further than
// that.
Extent SubjectTracker::Track::predicted() const {
  const double moved = speed * min(seconds_unseen, 3 * interval.value_or(0));
  return {extent.begin + moved, extent.end + moved};
}

void SubjectTracker::Track::update(const Candidate& seen) {
  const double gain = min(seconds_unseen / kSmoothingSeconds, 1.0);
  // The first measurement counts for more, since a sparse detector is slow to bring another.
  const double speed_gain = interval ? gain : min(2 * gain, 1.0);
  speed += speed_gain * ((seen.extent.centre() - extent.centre()) / seconds_unseen - speed);
  area += gain * (seen.area - area);
  extent = seen.extent;
  if (seen.tracking_id) tracking_id = seen.tracking_id;
  interval = seconds_unseen;
  seconds_unseen = 0;
}

// Associates candidates with tracks greedily, in three rounds with ever wider gates. In each round
// the primary track picks first, so that it isn't lost to a passer-by.
void SubjectTracker::associate(const std::vector<Candidate>& candidates, double window,
                               double seconds_passed) {
  for (Track& track : tracks_) {
    track.seconds_unseen += seconds_passed;
    track.seconds_without_candidates += candidates.empty() ? seconds_passed : 0;
  }
  std::vector<Candidate> unmatched = candidates;
  // `gate` gives the greatest distance from its prediction at which a track may take a candidate.
  const auto match = [&](const auto& gate) {
    for (Track& track : tracks_) {
      if (track.seconds_unseen == 0) continue;
      const Extent predicted = track.predicted();
      const auto cost = [&](const Candidate& other) {
        const double distance = std::abs(other.extent.begin - predicted.begin) +
                                std::abs(other.extent.end - predicted.end);
        if (distance > gate(track, other)) return HUGE_VAL;
        // The longer a track has been unseen, the less its position says, and the more its size
        // does.
        const double area_mismatch =
            std::abs(other.area - track.area) / max(other.area, track.area);
        return distance +
               area_mismatch * track.seconds_without_candidates * 2 * kMaxSubjectSpeed * window;
      };
      const auto best = std::ranges::min_element(unmatched, {}, cost);
      if (best == unmatched.end() || cost(*best) == HUGE_VAL) continue;
      track.update(*best);
      unmatched.erase(best);
    }
  };
  const auto near_gate = [&](const Track& track, const Candidate& /*other*/) {
    return max(2 * track.extent.length(), window);
  };
  // The first round goes by the detector's tracking ids.
  match([](const Track& track, const Candidate& other) {
    return track.tracking_id && track.tracking_id == other.tracking_id ? HUGE_VAL : -1;
  });
  // The second goes by position alone, since a detector may give the same subject a new id.
  match(near_gate);
  // The third is for detectors that skip frames, between whose runs a subject may have gone far. A
  // track that was seen in every frame and then no more has probably left, so its gate grows
  // little.
  match([&](const Track& track, const Candidate& other) {
    if (track.tracking_id && other.tracking_id) return -1.0;
    const double seconds =
        min(track.seconds_without_candidates, 2 * track.interval.value_or(HUGE_VAL));
    return near_gate(track, other) + 2 * kMaxSubjectSpeed * window * seconds;
  });

  if (candidates.empty()) return;
  for (Track& track : tracks_) track.seconds_without_candidates = 0;
  for (const Candidate& newcomer : unmatched) {
    if (tracks_.size() < 2 * kMaxCandidates)
      tracks_.push_back({newcomer.extent, newcomer.area, newcomer.tracking_id});
  }
}

std::optional<Subject> SubjectTracker::choose(std::vector<Candidate> candidates, double window,
                                              double room, double seconds_passed) {
  limit_candidates(candidates);
  const bool had_primary = !tracks_.empty();
  associate(candidates, window, seconds_passed);
  // A frame without candidates may be one that the detector skipped, so tracks last longer then.
  const auto is_lost = [&](const Track& track) {
    return track.seconds_unseen > (candidates.empty() ? 2 : 1) * kSecondsUntilLost;
  };
  const bool keeps_primary = had_primary && !is_lost(tracks_[0]);
  for (const Track& track : tracks_) identity_ += is_lost(track) && track.is_framed ? 1 : 0;
  std::erase_if(tracks_, is_lost);
  if (candidates.empty()) return std::nullopt;

  const auto present_area = [](const Track& track) {
    return track.seconds_unseen == 0 ? track.area : 0;
  };
  const auto largest = std::ranges::max_element(tracks_, {}, present_area);
  if (!keeps_primary || present_area(*largest) > kTakeoverRatio * tracks_[0].area)
    std::iter_swap(tracks_.begin(), largest);

  Extent all = tracks_[0].predicted();
  bool is_seen = false;
  for (Track& track : tracks_) {
    const Extent own = track.predicted();
    const Extent joined{min(all.begin, own.begin), max(all.end, own.end)};
    const bool fits =
        joined.length() <= max(all.length(), track.is_framed ? room : kJoinFraction * room);
    identity_ += std::exchange(track.is_framed, fits) != fits ? 1 : 0;
    if (fits) all = joined;
    is_seen |= fits && track.seconds_unseen == 0;
  }
  return is_seen ? std::optional(Subject{all, identity_, tracks_[0].speed}) : std::nullopt;
}

}  // namespace cudafx::detail::reframe
