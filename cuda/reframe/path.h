// The path of the virtual camera. It depends only on the subjects over time, and never on pixels.
#pragma once

#include <deque>

#include "reframe/tracker.h"

namespace cudafx {

struct PathParams {
  double side = 0;    // the picture's length along the axis on which the window moves
  double window = 0;  // the window's length when it isn't zoomed out
  double width = 0;   // the picture's width, to which the limit on acceleration is relative
  double rate = 30;   // frames a second
  double smoothness = 0.5;
  bool looks_ahead = false;
  bool zooms = false;
};

}  // namespace cudafx

namespace cudafx::detail::reframe {

// What is known of one frame.
struct Observation {
  std::optional<Subject> subject;
  bool starts_shot = false;
};

class CameraPath {
 public:
  // Appends a frame to those that are known.
  void observe(const Observation& observation) { observations_.push_back(observation); }
  // Returns the window of the next frame, which must have been observed.
  Extent advance(const PathParams& params);

 private:
  // Moves one degree of freedom, the window's centre or its length, as a camera operator would. It
  // either rests, or moves one way with limited acceleration.
  struct Controller {
    double position = 0;
    double speed = 0;  // pixels a frame
    int heading = 0;   // -1 or 1, or 0 at rest
    int last_heading = 0;
    double seconds_since_reversal = 1e9;

    // Advances by one frame. `targets` are the ideal positions for this frame and those after it.
    // The controller stays at rest while their mean is within `dead_zone`.
    void steer(const std::vector<double>& targets, Extent range, double dead_zone,
               const PathParams& params);
  };

  int detection_interval(int frame, int known, const PathParams& params) const;
  std::optional<Extent> estimate(int frame, int known, int interval,
                                 const PathParams& params) const;

  std::deque<Observation>
      observations_;  // the recent past of the shot, and then the frames to come
  int next_ = 0;      // the index of the next frame in observations_
  bool has_started_ = false;
  Controller centre_;
  Controller length_;
};

}  // namespace cudafx::detail::reframe
