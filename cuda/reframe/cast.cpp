#include "reframe/cast.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/portable.h"

namespace cudafx {
namespace {

constexpr size_t kMostCandidates = 32;
constexpr double kSecondsUntilGone = 1;
constexpr double kSecondsOfArea = 0.5;
constexpr double kFarLarger = 2;  // in area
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

// The lead picks first, so that it isn't lost to a passer-by.
void Cast::follow(const std::vector<Candidate>& candidates, double window, double seconds_passed) {
  std::vector<Candidate> free = candidates;
  for (Member& member : members_) {
    const auto distance = [&](const Candidate& other) {
      return std::abs(other.extent.begin - member.extent.begin) +
             std::abs(other.extent.end - member.extent.end);
    };
    const auto nearest = std::ranges::min_element(free, {}, distance);
    member.seconds_unseen += seconds_passed;
    if (nearest == free.end() || distance(*nearest) > greater(2 * member.extent.length(), window))
      continue;
    member.extent = nearest->extent;
    member.area += (nearest->area - member.area) * lesser(seconds_passed / kSecondsOfArea, 1.0);
    member.seconds_unseen = 0;
    free.erase(nearest);
  }
  for (const Candidate& newcomer : free) {
    if (members_.size() < 2 * kMostCandidates) members_.push_back({newcomer.extent, newcomer.area});
  }
}

std::optional<Subject> Cast::choose(std::vector<Candidate> candidates, double window, double room,
                                    double seconds_passed) {
  thin_out(candidates);
  const bool had_lead = !members_.empty();
  follow(candidates, window, seconds_passed);
  const auto is_gone = [](const Member& member) {
    return member.seconds_unseen > kSecondsUntilGone;
  };
  const bool keeps_lead = had_lead && !is_gone(members_[0]);
  for (const Member& member : members_) identity_ += is_gone(member) && member.is_shown ? 1 : 0;
  std::erase_if(members_, is_gone);
  if (members_.empty()) return std::nullopt;

  const auto present_area = [](const Member& member) {
    return member.seconds_unseen == 0 ? member.area : 0;
  };
  const auto largest = std::ranges::max_element(members_, {}, present_area);
  if (!keeps_lead || present_area(*largest) > kFarLarger * members_[0].area)
    std::iter_swap(members_.begin(), largest);

  Extent all = members_[0].extent;
  bool is_seen = false;
  for (Member& member : members_) {
    const Extent with{lesser(all.begin, member.extent.begin), greater(all.end, member.extent.end)};
    const bool fits =
        with.length() <= greater(all.length(), member.is_shown ? room : kShareToJoin * room);
    identity_ += std::exchange(member.is_shown, fits) != fits ? 1 : 0;
    if (fits) all = with;
    is_seen |= fits && member.seconds_unseen == 0;
  }
  return is_seen ? std::optional(Subject{all, identity_}) : std::nullopt;
}

}  // namespace cudafx
