// From a buffer to a frame view, trusting nothing that the buffer says of itself.
#pragma once

#include <array>

#include "base/video.h"
#include "core/frame.h"

namespace cudafx::gst {

// One picture in a buffer. "Separated" multiview buffers hold several.
struct View {
  GstBuffer* buffer = nullptr;
  const Video* video = nullptr;
  int index = 0;
  int count = 1;
};

// Where a view's planes lie in its buffer. Construction throws unless they all lie within it.
class Layout {
 public:
  explicit Layout(const View& view);

  // The memory that holds all planes, or null if they are spread over several.
  GstMemory* sole_memory() const;

  // Whether a reader that ignores video metadata would find the planes.
  bool is_default() const;

 private:
  friend class Mapping;

  struct Placement {
    gsize first_row = 0;  // offsets in the buffer
    gsize lowest = 0;
    gsize bytes = 0;
    int stride = 0;
  };

  View view_;
  std::array<Placement, kMaxPlanes> planes_{};
};

class Mapping {
 public:
  Mapping(const Layout& layout, GstMapFlags flags);

  const Frame& frame() const { return frame_; }

 private:
  struct Range {
    Range() = default;
    Range(const Range&) = delete;
    Range& operator=(const Range&) = delete;
    ~Range();

    GstBuffer* buffer = nullptr;
    GstMapInfo info{};
  };

  std::array<Range, kMaxPlanes> ranges_;
  Frame frame_;
};

// The crop meta, if it picks the picture that the caps describe out of a larger one.
const GstVideoCropMeta* applied_crop(GstBuffer* buffer, const Video& video);

}  // namespace cudafx::gst
