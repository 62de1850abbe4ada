// What a detector found in the frames of one view, and what of that covers each frame.
#pragma once

#include <deque>
#include <memory>

#include "core/coverage.h"
#include "meta/boxes.h"

namespace cudafx::gst {

struct Detection {
  Rect box;
  GQuark label = 0;
  std::optional<uint64_t> track{};
  std::shared_ptr<const Coverage> outline{};  // from a mask, with its margin
};

class Timeline {
 public:
  // A frame has arrived. If `interpolates`, its objects are matched with their last detections.
  void add(uint64_t number, std::vector<Detection> detections, bool interpolates);

  // Moves on to the frame of that number. Outlines last until the next call.
  void advance_to(uint64_t number, int hold);

  // Calls `work(detection)` for those of the present frame, and those that it holds.
  template <class Work>
  void for_each_held(const Work& work) const {
    for (const Dated& held : held_) work(held.detection);
  }

  // The same for those of later frames, and for where the objects are on their way there.
  template <class Work>
  void for_each_foreseen(const Work& work) const {
    for (const Frame& frame : coming_) {
      for (const Detection& detection : frame.detections) work(detection);
    }
    for (const Detection& detection : interpolated_) work(detection);
  }

 private:
  struct Dated {
    Detection detection;
    int64_t frame;  // of this view
  };
  struct Move {
    Dated from;
    Dated to;
  };
  struct Frame {
    uint64_t number;
    std::vector<Detection> detections;
  };

  void match(std::span<const Detection> detections, int64_t frame);
  void interpolate();

  int64_t present_ = 0;
  std::vector<Dated> held_;
  std::deque<Frame> coming_;
  std::vector<Dated> last_seen_;  // of each object
  std::vector<Move> moves_;       // that pass over frames
  std::vector<Detection> interpolated_;
};

}  // namespace cudafx::gst
