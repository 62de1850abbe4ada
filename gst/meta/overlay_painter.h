// Drawing a buffer's overlays into its picture.
#pragma once

#include <list>

#include "compose/compose.h"
#include "meta/overlays.h"

namespace cudafx::gst {

// Keeps each overlay on the device, ready to blend, for as long as it comes again. So it serves one
// device, and frames of one kind.
class OverlayPainter {
 public:
  void draw(Device& device, GstBuffer* carrier, const Picture& frame);

 private:
  struct Kept {
    guint seqnum = 0;
    std::array<guint, 5> layout{};
    std::vector<uint8_t> bytes;  // as they came, since a copy of a rectangle has another seqnum
    ReusableMemory upload_memory;
    Picture upload;
    std::optional<Rect> place;  // for which the sprite was made
    ReusableMemory sprite_memory;
    Sprite sprite;
  };

  // Takes the overlay's entry out of `unused`, or else makes one.
  Kept& keep(Device& device, GstVideoOverlayRectangle* overlay, std::list<Kept>& unused);

  std::list<Kept> shown_;
  std::list<Kept> spare_;  // only for their memory
  TableCache tables_;
};

// The buffer with its overlays drawn into each view, on the CPU, and removed.
BufferPtr with_overlays_drawn(const Plan& plan, BufferPtr buffer);

}  // namespace cudafx::gst
