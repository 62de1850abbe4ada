// How a frame came to be, as far as our elements made it.
//
// A box says where a subject is in one frame. Redaction must also know where it is in the frames
// between, and the subject moves steadily only in the source: a window pans, seams bend the
// picture, and frames are dropped or repeated. So an element that does any of that attaches to its
// output what its inputs were, and by which map they got there:
//
//   Provenance --Link (map)--> Snapshot (boxes, time) --> Provenance --Link--> Snapshot ...
//
// cudaredact follows each subject in the Snapshot where its boxes were first seen, and takes the
// result along the maps. All of this is immutable and shared, and holds no frame.
#pragma once

#include <memory>
#include <span>

#include "meta/boxes.h"
#include "runtime/coordinate_map.h"
#include "runtime/video.h"

namespace cudafx::gst {

struct Provenance;

// A frame, as it reached one of our elements.
struct Snapshot {
  uint64_t serial = 0;  // tells a repeated frame from a new one
  Size size;
  int view = 0;
  GstClockTime time = GST_CLOCK_TIME_NONE;  // running time
  GstClockTime period = 0;                  // of the caps' rate
  bool starts_stream = false;

  // All that were on the buffer. Each is its own origin, unless the provenance accounts for it.
  std::vector<Box> boxes;
  std::vector<const Box*> withdrawn;  // the origins of those that the application has taken off
  std::shared_ptr<const Provenance> provenance;

  // Of the whole tree from here up.
  bool has_boxes = false;
  int depth = 1;
  int count = 1;
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// One input of a frame.
struct Link {
  SnapshotPtr shown;
  std::vector<SnapshotPtr> skipped;  // the dropped frames before it, as far as they matter
  ViewRange views;                   // in the map. There are none if the input is hidden
  uint64_t pad = 0;                  // tells the inputs of an aggregator apart
};

struct Provenance {
  uint64_t producer = 0;  // tells elements apart
  Size size;
  std::shared_ptr<const CoordinateMap> map;
  std::vector<Link> links;
  std::vector<Box> boxes;  // as they were put on the buffer
};

// Those of the frames on show that any element may act on.
std::vector<Box> plain_boxes(std::span<const Link> links);

// A number that nothing else in the process has, and that isn't 0.
uint64_t new_serial();

bool is_provenance_meta(const GstMeta* meta);
// In place of any that the buffer has.
void attach_provenance(GstBuffer* buffer, std::shared_ptr<const Provenance> provenance);

// Whether the frames after it don't continue those before.
inline bool starts_stream(const GstEvent* event) {
  return GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START ||
         GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT;
}

// The frames that arrive on one pad.
class Intake {
 public:
  SnapshotPtr receive(GstBuffer* buffer, const Video& video, int view, const GstSegment& segment);
  void start_stream() { started_views_.clear(); }

  // No output will be made of this frame.
  void skip(SnapshotPtr frame);
  // Those of this view, oldest first.
  std::vector<SnapshotPtr> take_skipped(int view);

 private:
  std::vector<int> started_views_;
  std::vector<SnapshotPtr> skipped_;
};

}  // namespace cudafx::gst
