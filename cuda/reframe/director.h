// From the frames of one stream, and the boxes in them, to a window for each.
#pragma once

#include "reframe/motion.h"
#include "reframe/path.h"

namespace cudafx {

// A frame's thumbnail is read only when the next frame arrives, so that the GPU is never left idle.
// A frame whose window is needed before then goes by the motion of the one before it. This has
// memory of the device, and so must go before the device does.
class Director {
 public:
  // The next frame has arrived. Its number is higher than any before.
  void see(Device& device, const Picture& picture, bool vertical, uint64_t number,
           std::vector<Candidate> boxes, const PathTerms& terms);

  // Of the last frame that has at most this number, if any has arrived.
  std::optional<Extent> window_at(uint64_t number, const PathTerms& terms);

  // Forgets all frames. It keeps its memory, since freeing that would stall the GPU.
  void restart();

 private:
  struct Arrived {
    uint64_t number;
    std::vector<Candidate> boxes;
  };

  void settle(const PathTerms& terms);

  Size size_;
  bool is_vertical_ = false;
  std::array<PendingThumbnail, 2> thumbnails_;
  int64_t frames_ = 0;
  MotionFinder finder_;
  Motion motion_;                   // that no frame has used yet
  std::optional<Arrived> arrived_;  // the last frame, until it is settled
  double seconds_without_box_ = HUGE_VAL;

  Cast cast_;
  CameraPath path_;
  std::deque<uint64_t> numbers_;  // of the frames that the path has yet to come to
  std::optional<Extent> window_;
};

}  // namespace cudafx
