#include "reframe/cast.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/portable.h"

namespace cudafx {
namespace {

constexpr size_t kMostCandidates = 32;
constexpr double kSecondsUntilGone = 1;
constexpr double kSecondsAveraged = 0.5;  // of a member's area and speed
constexpr double kMostSpeed = 5;          // in windows a second
constexpr double kFarLarger = 2;          // in area
// Of the room. One that joined only just would leave again with every tremble of its box.
constexpr double kShareToJoin = 0.85;

// The outermost two, and the largest of the rest.
void thin_out(std::vector<Candidate>& candidates) {
  if (candidates.size() <= kMostCandidates) return;
  const auto begin_of = [](const Candidate& candidate) { return candidate.extent.begin; };
  const auto end_of = [](const Candidate& candidate) { return candidate.extent.end; };
  const auto first = candidates.begin();
  std::iter_swap(first, std::ranges::min_element(candidates, {}, begin_of));
  std::iter_swap(first + 1, std::ranges::max_element(first + 1, candidates.end(), {}, end_of));
  std::ranges::partial_sort(first + 2, first + kMostCandidates, candidates.end(), std::greater{},
                            &Candidate::area);
  candidates.resize(kMostCandidates);
}

}  // namespace

// One that has missed several sightings may have left, and isn't carried any further.
Extent Cast::Member::predicted() const {
  const double moved = speed * min(seconds_unseen, 3 * interval.value_or(0));
  return {extent.begin + moved, extent.end + moved};
}

void Cast::Member::update(const Candidate& seen) {
  const double share = min(seconds_unseen / kSecondsAveraged, 1.0);
  // The first measurement counts for more, since a sparse detector is slow to bring another.
  const double trust = interval ? share : min(2 * share, 1.0);
  speed += trust * ((seen.extent.centre() - extent.centre()) / seconds_unseen - speed);
  area += share * (seen.area - area);
  extent = seen.extent;
  if (seen.track) track = seen.track;
  interval = seconds_unseen;
  seconds_unseen = 0;
}

// Associates candidates with members in three rounds, the surest first. In each the lead picks
// first, so that it isn't lost to a passer-by.
void Cast::follow(const std::vector<Candidate>& candidates, double window, double seconds_passed) {
  for (Member& member : members_) {
    member.seconds_unseen += seconds_passed;
    member.seconds_without_candidates += candidates.empty() ? seconds_passed : 0;
  }
  std::vector<Candidate> free = candidates;
  // `gate` gives the greatest distance from its prediction at which a member may take a candidate.
  const auto associate = [&](const auto& gate) {
    for (Member& member : members_) {
      if (member.seconds_unseen == 0) continue;
      const Extent predicted = member.predicted();
      const auto cost = [&](const Candidate& other) {
        const double distance = std::abs(other.extent.begin - predicted.begin) +
                                std::abs(other.extent.end - predicted.end);
        if (distance > gate(member, other)) return HUGE_VAL;
        // The longer it has been unseen, the less its place says, and the more its size.
        const double unlike = std::abs(other.area - member.area) / max(other.area, member.area);
        return distance + unlike * member.seconds_without_candidates * 2 * kMostSpeed * window;
      };
      const auto best = std::ranges::min_element(free, {}, cost);
      if (best == free.end() || cost(*best) == HUGE_VAL) continue;
      member.update(*best);
      free.erase(best);
    }
  };
  const auto near = [&](const Member& member, const Candidate& /*other*/) {
    return max(2 * member.extent.length(), window);
  };
  associate([](const Member& member, const Candidate& other) {
    return member.track && member.track == other.track ? HUGE_VAL : -1;
  });
  // A tracker may give the same subject a new id, so near its prediction that is no obstacle.
  associate(near);
  // Between the runs of a detector that skips frames, a subject may have gone anywhere within
  // reach. One that was seen in every frame and then no more has rather gone.
  associate([&](const Member& member, const Candidate& other) {
    if (member.track && other.track) return -1.0;
    const double seconds =
        min(member.seconds_without_candidates, 2 * member.interval.value_or(HUGE_VAL));
    return near(member, other) + 2 * kMostSpeed * window * seconds;
  });

  if (candidates.empty()) return;
  for (Member& member : members_) member.seconds_without_candidates = 0;
  for (const Candidate& newcomer : free) {
    if (members_.size() < 2 * kMostCandidates)
      members_.push_back({newcomer.extent, newcomer.area, newcomer.track});
  }
}

std::optional<Subject> Cast::choose(std::vector<Candidate> candidates, double window, double room,
                                    double seconds_passed) {
  thin_out(candidates);
  const bool had_lead = !members_.empty();
  follow(candidates, window, seconds_passed);
  // A frame without candidates may be one that the detector skipped.
  const auto is_gone = [&](const Member& member) {
    return member.seconds_unseen > (candidates.empty() ? 2 : 1) * kSecondsUntilGone;
  };
  const bool keeps_lead = had_lead && !is_gone(members_[0]);
  for (const Member& member : members_) identity_ += is_gone(member) && member.is_shown ? 1 : 0;
  std::erase_if(members_, is_gone);
  if (candidates.empty()) return std::nullopt;

  const auto present_area = [](const Member& member) {
    return member.seconds_unseen == 0 ? member.area : 0;
  };
  const auto largest = std::ranges::max_element(members_, {}, present_area);
  if (!keeps_lead || present_area(*largest) > kFarLarger * members_[0].area)
    std::iter_swap(members_.begin(), largest);

  Extent all = members_[0].predicted();
  bool is_seen = false;
  for (Member& member : members_) {
    const Extent own = member.predicted();
    const Extent with{min(all.begin, own.begin), max(all.end, own.end)};
    const bool fits =
        with.length() <= max(all.length(), member.is_shown ? room : kShareToJoin * room);
    identity_ += std::exchange(member.is_shown, fits) != fits ? 1 : 0;
    if (fits) all = with;
    is_seen |= fits && member.seconds_unseen == 0;
  }
  return is_seen ? std::optional(Subject{all, identity_, members_[0].speed}) : std::nullopt;
}

}  // namespace cudafx
