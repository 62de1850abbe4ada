// Groups the buffers of a frame-by-frame multiview stream into the input of one output frame.
#pragma once

#include <vector>

#include "runtime/handles.h"
#include "transform/filter.h"
#include "transform/view_tracker.h"

namespace cudafx::gst {

// The input buffers of one output buffer, in the order of their views.
struct Bundle {
  std::vector<BufferPtr> buffers;
  // There is one provenance link for each buffer.
  std::vector<Link> links;
  // This is the index, within the stream's views, of the first buffer.
  int first_view = 0;
};

// If the plan joins views, the bundler collects one buffer of each view. Otherwise every buffer is
// a bundle of its own. The bundler also takes the snapshot of each buffer's boxes.
class Bundler {
 public:
  // Warnings about missing views are posted through `filter`.
  explicit Bundler(Filter& filter) : filter_(filter) {}

  // Returns the completed bundle, or one without buffers while views are still missing.
  Bundle add(const Plan& plan, BufferPtr buffer, const GstSegment& segment);
  // Records that no output will be made of `bundle`, so that its boxes are not lost.
  void drop(Bundle bundle);
  // Adds the snapshots of all bundles dropped since the last call to the links of `bundle`.
  void add_dropped_boxes(Bundle& bundle);

  void start_stream() { recorder_.start_stream(); }
  void reset(ResetCause cause);

  bool rate_counts_buffers() const { return tracker_.rate_counts_buffers(); }

 private:
  void adapt_to(const Plan& plan);

  Filter& filter_;
  ViewTracker tracker_;
  VideoCaps video_;
  int views_ = 0;
  SnapshotRecorder recorder_;
  Bundle partial_;  // The bundle being collected is either empty or has a slot for each view.
  bool warned_ = false;
};

}  // namespace cudafx::gst
