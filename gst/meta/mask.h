// A segmentation mask: a grid of ids, laid over a rectangle of the frame.
#pragma once

#include <map>
#include <mutex>

#include "core/coverage.h"
#include "runtime/handles.h"

namespace cudafx::gst {

// The cells are decoded on first use, because most elements only pass a mask on. All methods are
// thread-safe.
class Mask {
 public:
  // `listed_ids` are the region ids that the metadata announces.
  Mask(BufferPtr cells, const Rect& place, std::vector<guint> listed_ids)
      : cells_(std::move(cells)), place_(place), listed_ids_(std::move(listed_ids)) {}

  GstBuffer* cells() const { return cells_.get(); }
  const Rect& place() const { return place_; }
  const std::vector<guint>& listed_ids() const { return listed_ids_; }

  // Returns the reason why the mask can't be read, or null if it can.
  const char* read_error() const { return content().read_error; }
  // Returns the pixels of the frame that the cells with this id touch. Without an id, all cells
  // count except the background, whose id is 0. A mask that can't be read has no pixels.
  Coverage pixels(std::optional<guint> id) const;
  // Returns how many pixels the producer's rounding may have displaced the mask.
  Size uncertainty() const;

  // Returns the same mask, reoriented and laid over another rectangle.
  std::shared_ptr<const Mask> moved(const Rect& place, Orientation orientation) const;

 private:
  struct Content {
    Size grid;
    bool is_from_yolo = false;
    std::map<guint, std::vector<Rect>> runs;  // Each id has a list of horizontal runs of cells.
    const char* read_error = nullptr;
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
