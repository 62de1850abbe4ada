// Blends a buffer's overlay compositions into its picture.
#pragma once

#include <list>

#include "compose/compose.h"
#include "meta/overlays.h"

namespace cudafx::gst {

// Caches each overlay on the device, ready to blend, for as long as it recurs. A painter therefore
// serves one device and one set of caps.
class OverlayPainter {
 public:
  void draw(Device& device, GstBuffer* carrier, const Picture& frame);

 private:
  struct CachedOverlay {
    guint seqnum = 0;
    std::array<guint, 5> layout{};
    // The original bytes identify a copy of the rectangle, which has another seqnum.
    std::vector<uint8_t> bytes;
    ReusableMemory upload_memory;
    Picture upload;
    std::optional<Rect> place;  // The sprite was scaled for this rectangle.
    ReusableMemory sprite_memory;
    Sprite sprite;
  };

  // Moves the overlay's cache entry from `unused` to `shown_`, or uploads a new one.
  CachedOverlay& find_or_upload(Device& device, GstVideoOverlayRectangle* overlay,
                                std::list<CachedOverlay>& unused);

  std::list<CachedOverlay> shown_;
  std::list<CachedOverlay> spare_;  // These entries are kept only to reuse their memory.
  Resampler resampler_;
};

// Blends the buffer's overlays into each of its views on the CPU, and removes their meta.
BufferPtr with_overlays_blended(const Plan& plan, BufferPtr buffer);

}  // namespace cudafx::gst
