// Who the subject is, of all that a frame offers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace cudafx {

// Pixels along the direction in which the window moves.
struct Extent {
  double begin = 0;
  double end = 0;

  double centre() const { return (begin + end) / 2; }
  double length() const { return end - begin; }
};

struct Candidate {
  Extent extent;
  double area = 0;
  std::optional<uint64_t> track{};  // the tracking id, if the detector gave one
};

struct Subject {
  Extent extent;
  unsigned identity = 0;  // another whenever it is made of other candidates
  double speed = 0;       // of the lead, in pixels a second
};

// Follows candidates from frame to frame. One leads, and the others join it while they fit.
class Cast {
 public:
  // Nothing if the lead isn't among them. `room` is the length that the subject may have.
  std::optional<Subject> choose(std::vector<Candidate> candidates, double window, double room,
                                double seconds_passed);

  void clear() { members_.clear(); }

 private:
  struct Member {
    Extent extent;    // where it was last seen
    double area = 0;  // as of late
    std::optional<uint64_t> track{};
    double speed = 0;                  // pixels a second
    std::optional<double> interval{};  // seconds between its last two sightings
    double seconds_unseen = 0;
    double seconds_without_candidates = 0;  // since it was seen, or anything else was
    bool is_shown = false;

    Extent predicted() const;
    void update(const Candidate& seen);
  };

  void follow(const std::vector<Candidate>& candidates, double window, double seconds_passed);

  std::vector<Member> members_;  // the lead first
  unsigned identity_ = 0;
};

}  // namespace cudafx
