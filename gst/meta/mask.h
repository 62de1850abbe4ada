// A segmentation mask: a grid of ids, laid over a rectangle of the frame.
#pragma once

#include <map>
#include <mutex>

#include "core/coverage.h"
#include "runtime/handles.h"

namespace cudafx::gst {

// Its cells are read only when they are first asked for, since most elements just pass it on. Any
// thread may ask.
class Mask {
 public:
  // `listed_ids` are those that the metadata announces.
  Mask(BufferPtr cells, const Rect& place, std::vector<guint> listed_ids)
      : cells_(std::move(cells)), place_(place), listed_ids_(std::move(listed_ids)) {}

  GstBuffer* cells() const { return cells_.get(); }
  const Rect& place() const { return place_; }
  const std::vector<guint>& listed_ids() const { return listed_ids_; }

  // Why it can't be read, or null.
  const char* fault() const { return content().fault; }
  // The pixels of the frame that the cells with this id touch; without an id, all but the cells of
  // the backdrop, whose id is 0. There are none if it can't be read.
  Coverage pixels(std::optional<guint> id) const;
  // By how much those may be out of place.
  Size doubt() const;

  // The same mask, turned and laid over another rectangle.
  std::shared_ptr<const Mask> moved(const Rect& place, Orientation orientation) const;

 private:
  struct Content {
    Size grid;
    bool is_from_yolo = false;
    std::map<guint, std::vector<Rect>> runs;  // by id
    const char* fault = nullptr;
  };

  const Content& content() const;
  const char* read(Content& content) const;

  BufferPtr cells_;
  Rect place_;
  std::vector<guint> listed_ids_;
  mutable std::once_flag is_read_;
  mutable Content content_;
};

}  // namespace cudafx::gst
