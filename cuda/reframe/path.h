// Where the window goes: a function of the subjects over time, and of nothing else.
#pragma once

#include <deque>

#include "reframe/cast.h"

namespace cudafx {

struct Sighting {
  std::optional<Subject> subject;
  bool starts_shot = false;
};

struct PathTerms {
  double side = 0;    // of the picture, along which the window moves
  double window = 0;  // its least length
  double width = 0;   // of the picture: what the limit on acceleration is a share of
  double rate = 30;   // frames a second
  double smoothness = 0.5;
  bool looks_ahead = false;
  bool zooms = false;
};

class CameraPath {
 public:
  // Adds a frame to those that are known.
  void see(const Sighting& sighting) { sightings_.push_back(sighting); }
  // The window of the next frame, which must be known.
  Extent advance(const PathTerms& terms);

 private:
  // One thing that the operator moves: it rests, or goes one way, speeding up and slowing down.
  struct Control {
    double position = 0;
    double speed = 0;  // a frame
    int heading = 0;   // 0 at rest
    int last_heading = 0;
    double seconds_since_turn = 1e9;

    // `wanted` is where it should be in this frame and those after it. It rests while that is
    // within `slack`.
    void steer(const std::vector<double>& wanted, Extent range, double slack,
               const PathTerms& terms);
  };

  int spacing_around(int frame, int known, const PathTerms& terms) const;
  std::optional<Extent> expected(int frame, int known, int spacing, const PathTerms& terms) const;

  std::deque<Sighting> sightings_;  // some of the shot's past, and then what is to come
  int next_ = 0;
  bool has_started_ = false;
  Control centre_;
  Control length_;
};

}  // namespace cudafx
