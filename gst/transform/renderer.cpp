#include "transform/renderer.h"

#include <algorithm>

#include "meta/metadata.h"
#include "picture/copy.h"
#include "runtime/allocation.h"
#include "runtime/report.h"

namespace cudafx::gst {

GstFlowReturn Renderer::render(Task task, GstBufferPool* pool, BufferPtr& output) {
  const Plan& plan = *task.plan;
  std::vector<BufferPtr>& inputs = task.inputs.buffers;
  std::vector<View> views;
  for (const BufferPtr& buffer : inputs) {
    for (int i = 0; i < plan.views.per_buffer; ++i)
      views.push_back({buffer.get(), &plan.in, i, plan.views.per_buffer});
  }

  const bool in_place = task.may_forward && task.treatment == Treatment::InPlace &&
                        can_write_in_place(inputs.front().get());
  if (in_place) {
    for (const View& view : views) run(task, view.index, {}, view, task.boxes);
  }
  if (in_place || (task.may_forward && task.treatment == Treatment::None)) {
    output = std::move(inputs.front());
    return GST_FLOW_OK;
  }

  // Backwards, so that the boxes end up where the first view has them.
  std::vector<BufferPtr> pictures(plan.pictures_per_output());
  std::vector<Box> boxes;
  for (int i = plan.pictures_per_output() - 1; i >= 0; --i) {
    if (const GstFlowReturn flow = acquire(backend_, plan.out, pool, pictures[i]);
        flow != GST_FLOW_OK)
      return flow;
    boxes = task.boxes;
    run(task, i, std::span(views).subspan(i, views.size() / pictures.size()),
        {pictures[i].get(), &plan.out}, boxes);
  }
  output = pictures.size() == 1 ? std::move(pictures.front()) : as_separated_views(plan, pictures);
  if (task.treatment == Treatment::None) {
    copy_metadata(plan.in, inputs.front(), output.get());
  } else {
    move_metadata(plan, inputs, boxes, output.get());
  }
  return GST_FLOW_OK;
}

BufferPtr Renderer::fit_to_keep(const Plan& plan, GstCaps* caps, BufferPtr buffer) {
  if (is_from_endless_pool(buffer.get())) return buffer;
  if (!pool_of_copies_) pool_of_copies_ = new_endless_pool(backend_, caps);
  Plan unchanged;
  unchanged.in = unchanged.out = plan.in;
  unchanged.views = plan.views;
  Task task;
  task.inputs.buffers.push_back(std::move(buffer));
  task.plan = std::make_shared<Plan>(std::move(unchanged));
  task.treatment = Treatment::None;
  BufferPtr copy;
  render(std::move(task), pool_of_copies_.get(), copy);
  return copy;
}

// `view` counts within the buffer. Without inputs, the work is in place.
void Renderer::run(const Task& task, int view, std::span<const View> inputs, const View& output,
                   std::vector<Box>& boxes) {
  const Plan& plan = *task.plan;
  const bool interlaced = plan.in.is_interlaced(task.inputs.buffers.front().get());
  const auto work = [&](Device& device, std::span<Picture> from, Picture to) {
    const auto describe = [&](Picture& picture) {
      picture.interlaced = interlaced;
      picture.packing = plan.views.packing;
    };
    std::ranges::for_each(from, describe);
    describe(to);
    if (task.treatment == Treatment::None) return copy_picture(device, from.front(), to);
    filter_.process({plan, device, from, to, task.inputs.first_view + view,
                     task.inputs.buffers.front().get(), boxes});
  };
  backend_.run(inputs, output, {std::cref(work), filter_.is_single_pass(plan)});
  forget_device_failure(element_);
  step_log_.write(element_, backend_.trace());
}

BufferPtr Renderer::as_separated_views(const Plan& plan, std::span<const BufferPtr> pictures) {
  if (plan.out.in_cuda_memory && pictures.size() > gst_buffer_get_max_memory()) {
    throw Error(Cause::Input, "a buffer in CUDA memory holds up to ", gst_buffer_get_max_memory(),
                " separated views, not ", pictures.size());
  }
  BufferPtr buffer = sharing_pool_.empty_buffer();
  int view = 0;
  for (const BufferPtr& picture : pictures) {
    Layout({picture.get(), &plan.out})
        .describe_in(buffer.get(), view++, gst_buffer_get_size(buffer.get()));
    SharingPool::append(buffer.get(), picture.get());
  }
  return buffer;
}

}  // namespace cudafx::gst
