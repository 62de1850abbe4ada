// Carries the boxes and masks of a frame's inputs over to its output.
#pragma once

#include <span>

#include "meta/provenance.h"
#include "runtime/plan.h"

namespace cudafx::gst {

// Describes how one output frame was derived from its inputs.
struct Derivation {
  Size size;
  // If the geometry is unchanged, the output already has its input's boxes.
  Geometry geometry = Geometry::Unchanged;
  std::shared_ptr<const CoordinateMap> map{};  // A null map is the identity.
  std::vector<Link> links{};
  // There is one buffer for each visible link, in the same order. Neighbours come last, and have
  // none.
  std::span<const BufferPtr> buffers{};
  // If the geometry is content-aware, these are the plain boxes as the filter has moved them.
  std::span<const Box> moved_by_filter{};
  bool repeats_input = false;              // The input has several outputs.
  GstVideoMetaTransform* scale = nullptr;  // See move_analytics().
};

// Gives each output of one element its moved boxes, the copies of those, and its provenance.
class BoxMover {
 public:
  // Returns false for an output that shows its whole input in the same place, with no frame dropped
  // before it. Once one output has had a provenance, all later ones get one too, so that redaction
  // downstream sees one continuous stream.
  bool has_work(const Derivation& derivation) const;
  // `output` must be writable.
  void move(Derivation derivation, GstBuffer* output);

 private:
  uint64_t producer_ = 0;
};

}  // namespace cudafx::gst
