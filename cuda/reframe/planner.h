// Plans the window of each frame of a stream, from the frame's boxes and its motion.
#pragma once

#include "reframe/motion.h"
#include "reframe/path.h"

namespace cudafx {

// The device only makes a thumbnail of each frame. On the host, MotionDetector compares it with the
// previous one, SubjectTracker picks the subject, and CameraPath turns the subjects into windows.
//
// A thumbnail is read only when the next frame arrives, so that the GPU is never left idle. A frame
// whose window is needed sooner goes by the motion of the frame before it. The planner owns device
// memory, so it must be destroyed before the device.
class WindowPlanner {
 public:
  // Takes the next frame. Its number must be higher than that of any earlier frame.
  void observe(Device& device, const Picture& picture, bool vertical, uint64_t number,
               std::vector<Candidate> boxes, const PathParams& params);

  // Returns the window of the latest frame whose number is at most `number`, if there is one.
  std::optional<Extent> window_at(uint64_t number, const PathParams& params);

  // Forgets all frames. It keeps the memory, since freeing that would stall the GPU.
  void restart();

 private:
  struct PendingFrame {
    uint64_t number;
    std::vector<Candidate> boxes;
  };

  // Passes the pending frame through the tracker and on to the path.
  void track_pending(const PathParams& params);

  Size size_;
  bool is_vertical_ = false;
  std::array<detail::reframe::PendingThumbnail, 2> thumbnails_;
  int64_t frames_ = 0;
  detail::reframe::MotionDetector detector_;
  detail::reframe::Motion motion_;       // the latest result, until a frame has used it
  std::optional<PendingFrame> pending_;  // the latest frame, while its thumbnail is unread
  double seconds_without_box_ = HUGE_VAL;

  detail::reframe::SubjectTracker tracker_;
  detail::reframe::CameraPath path_;
  std::deque<uint64_t> numbers_;  // of the frames that the path has yet to reach
  std::optional<Extent> window_;
};

}  // namespace cudafx
