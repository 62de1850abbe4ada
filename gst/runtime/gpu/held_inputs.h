#pragma once

#include <deque>
#include <vector>

#include "core/gpu.h"
#include "runtime/handles.h"

namespace cudafx::gst {

// Keeps input buffers from their producers while queued kernels still read them. Nothing else does,
// when the producer writes from the host or on another stream.
class HeldInputs {
 public:
  static constexpr guint kMostFrames = 2;

  // Until all that is now queued on `stream` is done.
  void hold(std::vector<BufferPtr> buffers, Stream stream);

  void release_finished();
  // For when the stream is known to be idle.
  void release_all();

 private:
  struct Entry {
    std::vector<BufferPtr> buffers;
    Event read;
  };

  void release_oldest();

  std::deque<Entry> entries_;
  std::vector<Event> spare_events_;
};

}  // namespace cudafx::gst
