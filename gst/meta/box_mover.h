// Putting the boxes and masks of a frame's inputs on its output.
#pragma once

#include <span>

#include "meta/provenance.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// How one output was made.
struct Making {
  Size size;
  // With Geometry::Kept, the output has its input's boxes already.
  Geometry geometry = Geometry::Kept;
  std::shared_ptr<const CoordinateMap> map{};  // null if every pixel stays where it is
  std::vector<Link> links{};
  std::span<const BufferPtr> buffers{};    // for each link that is shown, in their order
  std::span<const Box> followed{};         // with Geometry::Warped: the plain boxes, moved exactly
  GstVideoMetaTransform* scale = nullptr;  // as for move_analytics()
};

// One element's. Its outputs get their boxes, copies of those, and their provenance.
class BoxMover {
 public:
  // An output that shows all that came in, and in its place, needs none of that. But once one has
  // had a provenance all do, so that redaction downstream keeps its hold on the subjects.
  bool has_work(const Making& making) const;
  // `output` is writable.
  void move(Making making, GstBuffer* output);

 private:
  uint64_t producer_ = 0;
};

}  // namespace cudafx::gst
