// From a frame's input buffers to its output buffer.
#pragma once

#include <memory>

#include "runtime/backend.h"
#include "runtime/sharing_pool.h"
#include "transform/bundler.h"

namespace cudafx::gst {

// A frame that has been examined, and is yet to be made.
struct Task {
  std::shared_ptr<const Plan> plan;
  Bundle inputs;
  std::vector<Box> boxes;
  Treatment treatment = Treatment::Separate;
  bool may_forward = false;  // downstream could take the input buffer itself
};

class Renderer {
 public:
  Renderer(GstElement* element, Filter& filter, Backend& backend)
      : element_(element), filter_(filter), backend_(backend) {}

  // `pool` may be null if the input is forwarded untouched.
  GstFlowReturn render(Task task, GstBufferPool* pool, BufferPtr& output);

 private:
  void run(const Task& task, int view, std::span<const View> inputs, const View& output,
           std::vector<Box>& boxes);
  BufferPtr as_separated_views(const Plan& plan, std::span<const BufferPtr> pictures);

  GstElement* element_;
  Filter& filter_;
  Backend& backend_;
  SharingPool sharing_pool_;
  StepLog step_log_;
};

}  // namespace cudafx::gst
