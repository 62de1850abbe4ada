// The boxes and masks in a buffer's metadata, whichever kind of meta carries them.
#pragma once

#include <gst/video/video.h>

#include <vector>

#include "meta/mask.h"

namespace cudafx::gst {

// What a mask marks as one object, or as one class.
struct Segment {
  std::shared_ptr<const Mask> mask;
  std::optional<guint> id{};  // of the class
  int owners = 0;             // how many detections the mask is related to

  bool is_backdrop() const { return id == 0U; }
};

struct Box {
  Rect rect;  // may reach outside the frame
  GQuark label = 0;
  float confidence = 0;
  std::optional<uint64_t> track{};

  // A copy marks a second place where a subject shows, or where it was in a frame that was dropped
  // `age` before this one. Only redaction acts on it.
  bool is_copy = false;
  GstClockTime age = 0;

  // With a segment, the box stands for a mask. Its rectangle is then that of the detection that the
  // mask belongs to, which is listed too and `has_mask`, or else that of the whole mask.
  std::optional<Segment> segment{};
  bool has_mask = false;

  // What carries it, for as long as the buffer lives: this meta, or else that analytics result.
  const GstVideoRegionOfInterestMeta* region = nullptr;
  guint analytics_id = 0;
  int route = 0;  // which of the map's routes has moved it

  const Box* origin = nullptr;  // the same box where one of our elements first saw it

  // Producers that have none write 0, -1 or NaN.
  bool states_confidence() const { return confidence > 0; }
  // Whether it is a detector's own box, which any element may act on.
  bool is_plain() const { return !is_copy && !segment; }

  // The pixels that its segment marks.
  Coverage pixels() const;
  // The bounds of those, for a mask without a detection. One that can't be read has all its place.
  Rect bounds_of(const Coverage& marked) const;
};

std::vector<Box> read_boxes(GstBuffer* buffer);

// As a region of interest.
void add_region(GstBuffer* buffer, const Box& box);

}  // namespace cudafx::gst
