#pragma once

#include <vector>

#include "runtime/handles.h"
#include "transform/filter.h"
#include "transform/view_tracker.h"

namespace cudafx::gst {

// The buffers that one output buffer is made of, in the order of their views.
struct Bundle {
  std::vector<BufferPtr> buffers;
  std::vector<Link> links;
  int first_view = 0;
};

// Collects a bundle's buffers if the plan joins views, and else passes each on alone.
class Bundler {
 public:
  // It warns through the filter.
  explicit Bundler(Filter& filter) : filter_(filter) {}

  // Without buffers if more are needed.
  Bundle add(const Plan& plan, BufferPtr buffer, const GstSegment& segment);
  // No output will be made of it. Its boxes go with the next bundle that is given them.
  void drop(Bundle bundle);
  void add_dropped_boxes(Bundle& bundle);

  void start_stream() { intake_.start_stream(); }
  void interrupt(Filter::Break cause);

  bool rate_counts_buffers() const { return tracker_.rate_counts_buffers(); }

 private:
  void follow(const Plan& plan);

  Filter& filter_;
  ViewTracker tracker_;
  Video video_;
  int views_ = 0;
  Intake intake_;
  Bundle waiting_;  // empty, or with a place for each view
  bool warned_ = false;
};

}  // namespace cudafx::gst
