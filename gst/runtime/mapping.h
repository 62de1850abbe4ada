// From a buffer to a frame view, trusting nothing that the buffer says of itself.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "picture/picture.h"
#include "runtime/video.h"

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

  // Describes the planes as view `index` of a buffer in which this one's bytes start at `base`.
  void describe_in(GstBuffer* buffer, int index, gsize base) const;

 private:
  friend class Mapping;

  struct Bytes {
    gsize begin = 0;  // offsets in the buffer
    gsize end = 0;
  };

  struct PlaneLayout {
    Bytes bytes;
    gsize first_row = 0;
    int stride = 0;
  };

  std::span<const PlaneLayout> planes() const {
    return std::span(planes_).first(view_.video->format->plane_count);
  }
  Bytes all_bytes() const;

  View view_;
  std::array<PlaneLayout, kMaxPlanes> planes_{};
};

// It maps memories and never the buffer, which would merge or replace them under open maps. If a
// plane is cut across memories, the frame is a copy.
class Mapping {
 public:
  Mapping(const Layout& layout, GstMapFlags flags);

  const Picture& frame() const { return frame_; }

  // Must follow any writing: if the frame is a copy, only this brings it back to the buffer.
  void commit() const;

 private:
  struct MappedMemory {
    MappedMemory() = default;
    MappedMemory(const MappedMemory&) = delete;
    MappedMemory& operator=(const MappedMemory&) = delete;
    ~MappedMemory();

    GstMapInfo info{};
  };

  uint8_t* map(GstMemory* memory, GstMapFlags flags);

  GstBuffer* buffer_;
  std::array<MappedMemory, kMaxPlanes> memories_;
  std::vector<uint8_t> copy_;
  gsize copied_from_ = 0;
  Picture frame_;
};

// Whether no one else could see it change, and all of its memory can be mapped for writing.
bool can_write_in_place(GstBuffer* buffer);

// The crop meta, if it picks the picture that the caps describe out of a larger one.
const GstVideoCropMeta* applied_crop(GstBuffer* buffer, const Video& video);

// What any other crop meta leaves of that picture. All of it, if there is none or it leaves
// nothing.
Rect visible_part(GstBuffer* buffer, const Video& video);

}  // namespace cudafx::gst
