// A small multi-object tracker, which decides what the subject of each frame is.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace cudafx {

// An interval of pixels along the axis on which the window moves.
struct Extent {
  double begin = 0;
  double end = 0;

  double centre() const { return (begin + end) / 2; }
  double length() const { return end - begin; }
};

// A detected box, a zone, or a region that moves.
struct Candidate {
  Extent extent;
  double area = 0;
  std::optional<uint64_t> tracking_id{};  // if the detector gave one
};

}  // namespace cudafx

namespace cudafx::detail::reframe {

// What the window should show: the primary track, and the others that fit beside it.
struct Subject {
  Extent extent;
  unsigned identity = 0;  // changes whenever a track joins or leaves
  double speed = 0;       // of the primary track, in pixels a second
};

class SubjectTracker {
 public:
  // Updates the tracks with one frame's candidates, and returns the subject unless none of its
  // tracks was seen. `window` is the window's length, and `room` is the length that the subject may
  // have.
  std::optional<Subject> choose(std::vector<Candidate> candidates, double window, double room,
                                double seconds_passed);

  void clear() { tracks_.clear(); }

 private:
  struct Track {
    Extent extent;    // where it was last seen
    double area = 0;  // smoothed
    std::optional<uint64_t> tracking_id{};
    double speed = 0;                  // smoothed, in pixels a second
    std::optional<double> interval{};  // seconds between the last two times that it was seen
    double seconds_unseen = 0;
    double seconds_without_candidates = 0;  // since this or any other candidate was seen
    bool is_framed = false;                 // it is part of the subject

    Extent predicted() const;
    void update(const Candidate& seen);
  };

  void associate(const std::vector<Candidate>& candidates, double window, double seconds_passed);

  std::vector<Track> tracks_;  // the primary one first
  unsigned identity_ = 0;
};

}  // namespace cudafx::detail::reframe
