// From a frame's input buffers to its output buffer.
#pragma once

#include <memory>

#include "meta/box_mover.h"
#include "runtime/backend.h"
#include "runtime/sharing_pool.h"
#include "transform/bundler.h"

namespace cudafx::gst {

// A frame that has arrived, and is yet to be made.
struct PendingFrame {
  uint64_t number = 0;
  Bundle inputs;
  TimeRange when;

  // Settled only when its turn comes.
  std::shared_ptr<const Plan> plan;
  TransformMode mode = TransformMode::OutOfPlace;
  bool may_forward = false;  // downstream could take the input buffer itself

  InputFrame as_input(const Plan& under) const {
    return {under, inputs.first_view, number, inputs.buffers.front().get(), when, inputs.links};
  }
};

class Renderer {
 public:
  Renderer(GstElement* element, Filter& filter, Backend& backend)
      : element_(element), filter_(filter), backend_(backend) {}

  // `pool` may be null if the input is forwarded untouched.
  GstFlowReturn render(PendingFrame frame, GstBufferPool* pool, BufferPtr& output);

  // The buffer, or if keeping it could leave upstream short of any, a copy. `caps` are its own.
  BufferPtr copy_if_pool_is_bounded(const Plan& plan, GstCaps* caps, BufferPtr buffer);
  void forget_caps() { pool_of_copies_.reset(); }

 private:
  // What a filter whose geometry is warped has found out about an output.
  struct CarvingResult {
    std::vector<Box> boxes;
    std::vector<Mesh> meshes;
  };

  GstFlowReturn make_pixels(PendingFrame& frame, GstBufferPool* pool, BufferPtr& output,
                            CarvingResult& carving);
  void move_boxes(PendingFrame& frame, CarvingResult carving, BufferPtr& output);
  void run(const PendingFrame& frame, int view, std::span<const BufferView> inputs,
           const BufferView& output, CarvingResult& carving);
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
