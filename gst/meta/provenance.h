// Provenance is metadata that records how our elements derived a frame from its sources.
//
// A box says where a subject is in one frame. Redaction must also know where the subject is in the
// frames between detections, and its motion is steady only in the source: further downstream a
// window pans, seams bend the picture, and frames are dropped or repeated. So an element that does
// any of that attaches a record of its inputs to its output, with the map that it applied:
//
//   Provenance --Link (map)--> Snapshot (boxes, time) --> Provenance --Link--> Snapshot ...
//
// cudaredact tracks each subject in the Snapshot where its boxes were first seen, and carries the
// result down through the maps. The tree is immutable and shared, and holds no pixels.
#pragma once

#include <memory>
#include <span>

#include "meta/boxes.h"
#include "runtime/coordinate_map.h"
#include "runtime/video_caps.h"

namespace cudafx::gst {

struct Provenance;

// A record of a frame as it arrived at one of our elements.
struct Snapshot {
  uint64_t serial = 0;  // A repeated frame keeps its serial number.
  Size size;
  int view = 0;
  GstClockTime time = GST_CLOCK_TIME_NONE;  // This is running time.
  GstClockTime period = 0;                  // This is the frame duration according to the caps.
  bool starts_stream = false;
  const void* recorder = nullptr;  // This address identifies the pad, and is only compared.

  // These are all boxes that were on the buffer. Each is its own origin, unless the provenance
  // lists it.
  std::vector<Box> boxes;
  // These are the origins of the boxes that the application has removed from the buffer.
  std::vector<const Box*> withdrawn;
  std::shared_ptr<const Provenance> provenance;

  // These summarise the whole tree of which this snapshot is the root.
  bool has_boxes = false;
  bool is_truncated = false;  // Some provenance was dropped to keep the tree from growing forever.
  int depth = 1;
  int count = 1;
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// One input of a frame.
struct Link {
  SnapshotPtr shown;
  // These frames were dropped before `shown`. Only those that matter to redaction are listed.
  std::vector<SnapshotPtr> skipped;
  // These are the input's views in the map. The range is empty if the input is hidden.
  ViewRange views;
  uint64_t pad = 0;  // The inputs of an aggregator have distinct ids here.
  // The input is a neighbouring frame that a temporal filter has blended into the picture. Its
  // boxes become copies, and `pad` tells the neighbours apart.
  bool is_neighbour = false;
  // This frame follows `shown`, but will never be shown on this link. Its boxes still tell where
  // the subjects were going.
  SnapshotPtr upcoming{};
};

struct Provenance {
  uint64_t producer = 0;  // Each element has its own id.
  Size size;
  std::shared_ptr<const CoordinateMap> map;
  std::vector<Link> links;
  std::vector<Box> boxes;  // These are the boxes as the element put them on the buffer.
};

// Returns the plain boxes of the frames that the links show.
std::vector<Box> plain_boxes(std::span<const Link> links);

// Returns a non-zero number that is unique in the process.
uint64_t new_serial();

bool is_provenance_meta(const GstMeta* meta);
// Attaches the provenance, replacing any that the buffer has.
void attach_provenance(GstBuffer* buffer, std::shared_ptr<const Provenance> provenance);

// Takes a snapshot of each frame that arrives on one pad, and remembers those of dropped frames.
class SnapshotRecorder {
 public:
  SnapshotPtr receive(GstBuffer* buffer, const VideoCaps& video, int view,
                      const GstSegment& segment);
  void start_stream() { started_views_.clear(); }

  // Records that no output will be made of this frame.
  void skip(SnapshotPtr frame);
  // Returns and forgets the dropped frames of this view, oldest first.
  std::vector<SnapshotPtr> take_skipped(int view);

 private:
  std::vector<int> started_views_;
  std::vector<SnapshotPtr> skipped_;
};

}  // namespace cudafx::gst
