// From a frame's input buffers to its output buffer.
#pragma once

#include <memory>

#include "meta/box_mover.h"
#include "runtime/backend.h"
#include "runtime/sharing_pool.h"
#include "transform/bundler.h"

namespace cudafx::gst {

// A frame that has arrived, and is yet to be made.
struct Task {
  uint64_t number = 0;
  Bundle inputs;
  TimeRange when;

  // Settled only when its turn comes.
  std::shared_ptr<const Plan> plan;
  Treatment treatment = Treatment::Separate;
  bool may_forward = false;  // downstream could take the input buffer itself

  Arrival as_arrival(const Plan& under) const {
    return {under, inputs.first_view, number, inputs.buffers.front().get(), when, inputs.links};
  }
};

class Renderer {
 public:
  Renderer(GstElement* element, Filter& filter, Backend& backend)
      : element_(element), filter_(filter), backend_(backend) {}

  // `pool` may be null if the input is forwarded untouched.
  GstFlowReturn render(Task task, GstBufferPool* pool, BufferPtr& output);

  // The buffer, or if keeping it could leave upstream short of any, a copy. `caps` are its own.
  BufferPtr fit_to_keep(const Plan& plan, GstCaps* caps, BufferPtr buffer);
  void forget_caps() { pool_of_copies_.reset(); }

 private:
  // What a filter whose geometry is warped has found out about an output.
  struct Warping {
    std::vector<Box> boxes;
    std::vector<Mesh> warps;
  };

  GstFlowReturn make_pixels(Task& task, GstBufferPool* pool, BufferPtr& output, Warping& warping);
  void move_boxes(Task& task, Warping warping, BufferPtr& output);
  void run(const Task& task, int view, std::span<const View> inputs, const View& output,
           Warping& warping);
  BufferPtr as_separated_views(const Plan& plan, std::span<const BufferPtr> pictures);

  GstElement* element_;
  Filter& filter_;
  Backend& backend_;
  BoxMover box_mover_;
  SharingPool sharing_pool_;
  PoolPtr pool_of_copies_;
  StepLog step_log_;
};

}  // namespace cudafx::gst
