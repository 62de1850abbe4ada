#include "transform/renderer.h"

#include <algorithm>

#include "meta/metadata.h"
#include "picture/copy.h"
#include "runtime/allocation.h"
#include "runtime/report.h"

namespace cudafx::gst {

GstFlowReturn Renderer::render(Task task, GstBufferPool* pool, BufferPtr& output) {
  Warping warping;
  const GstFlowReturn flow = make_pixels(task, pool, output, warping);
  if (flow == GST_FLOW_OK) move_boxes(task, std::move(warping), output);
  return flow;
}

GstFlowReturn Renderer::make_pixels(Task& task, GstBufferPool* pool, BufferPtr& output,
                                    Warping& warping) {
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
    for (const View& view : views) run(task, view.index, {}, view, warping);
  }
  if (in_place || (task.may_forward && task.treatment == Treatment::None)) {
    output = std::move(inputs.front());
    return GST_FLOW_OK;
  }

  // Backwards, so that the boxes end up where the first view has them.
  std::vector<BufferPtr> pictures(plan.pictures_per_output());
  for (int i = plan.pictures_per_output() - 1; i >= 0; --i) {
    if (const GstFlowReturn flow = acquire(backend_, plan.out, pool, pictures[i]);
        flow != GST_FLOW_OK)
      return flow;
    if (plan.geometry == Geometry::Warped) warping.boxes = plain_boxes(task.inputs.links);
    run(task, i, std::span(views).subspan(i, views.size() / pictures.size()),
        {pictures[i].get(), &plan.out}, warping);
  }
  output = pictures.size() == 1 ? std::move(pictures.front()) : as_separated_views(plan, pictures);
  if (task.treatment == Treatment::None) {
    copy_metadata(plan.in, inputs.front(), output.get());
  } else {
    move_metadata(plan, inputs, output.get());
  }
  return GST_FLOW_OK;
}

void Renderer::move_boxes(Task& task, Warping warping, BufferPtr& output) {
  const Plan& plan = *task.plan;
  Making making{.size = plan.out.size(),
                .links = std::move(task.inputs.links),
                .buffers = task.inputs.buffers,
                .followed = warping.boxes};
  if (task.treatment != Treatment::None) {
    making.geometry = plan.geometry;
    making.map = warping.warps.empty() ? std::shared_ptr<const CoordinateMap>(task.plan, &plan.map)
                                       : std::make_shared<CoordinateMap>(CoordinateMap{
                                             .parts = {}, .warps = std::move(warping.warps)});
  }
  if (!box_mover_.has_work(making)) return;

  if (!gst_buffer_is_writable(output.get())) {
    BufferPtr own = sharing_pool_.empty_buffer();
    SharingPool::append(own.get(), output.get(), GST_BUFFER_COPY_METADATA);
    output = std::move(own);
  }
  GstVideoInfo in_info = plan.in.info;
  GstVideoInfo out_info = plan.out.info;
  GstVideoMetaTransform scale{&in_info, &out_info};
  if (making.geometry == Geometry::Scaled) making.scale = &scale;
  box_mover_.move(std::move(making), output.get());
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
  Warping none;
  make_pixels(task, pool_of_copies_.get(), copy, none);
  return copy;
}

// `view` counts within the buffer. Without inputs, the work is in place.
void Renderer::run(const Task& task, int view, std::span<const View> inputs, const View& output,
                   Warping& warping) {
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
                     task.inputs.buffers.front().get(), warping.boxes, warping.warps});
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
