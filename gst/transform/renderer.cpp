#include "transform/renderer.h"

#include <algorithm>

#include "meta/metadata.h"
#include "picture/copy.h"
#include "runtime/allocation.h"
#include "runtime/report.h"

namespace cudafx::gst {

GstFlowReturn Renderer::render(PendingFrame frame, GstBufferPool* pool, BufferPtr& output) {
  CarvingResult carving;
  const GstFlowReturn flow = make_pixels(frame, pool, output, carving);
  if (flow == GST_FLOW_OK) move_boxes(frame, std::move(carving), output);
  return flow;
}

GstFlowReturn Renderer::make_pixels(PendingFrame& frame, GstBufferPool* pool, BufferPtr& output,
                                    CarvingResult& carving) {
  const Plan& plan = *frame.plan;
  std::vector<BufferPtr>& inputs = frame.inputs.buffers;
  std::vector<BufferView> views;
  for (const BufferPtr& buffer : inputs) {
    for (int i = 0; i < plan.views.per_buffer; ++i)
      views.push_back({buffer.get(), &plan.in, i, plan.views.per_buffer});
  }

  const bool in_place = frame.may_forward && frame.mode == TransformMode::InPlace &&
                        can_write_in_place(inputs.front().get());
  if (in_place) {
    for (const BufferView& view : views) run(frame, view.index, {}, view, carving);
  }
  if (in_place || (frame.may_forward && frame.mode == TransformMode::Unchanged)) {
    output = std::move(inputs.front());
    return GST_FLOW_OK;
  }

  // Backwards, so that the boxes end up where the first view has them.
  std::vector<BufferPtr> pictures(plan.pictures_per_output());
  for (int i = plan.pictures_per_output() - 1; i >= 0; --i) {
    if (const GstFlowReturn flow = acquire(backend_, plan.out, pool, pictures[i]);
        flow != GST_FLOW_OK)
      return flow;
    if (plan.geometry == Geometry::ContentAware) carving.boxes = plain_boxes(frame.inputs.links);
    run(frame, i, std::span(views).subspan(i, views.size() / pictures.size()),
        {pictures[i].get(), &plan.out}, carving);
  }
  output = pictures.size() == 1 ? std::move(pictures.front()) : as_separated_views(plan, pictures);
  if (frame.mode == TransformMode::Unchanged) {
    copy_metadata(plan.in, inputs.front(), output.get());
  } else {
    move_metadata(plan, inputs, output.get());
  }
  return GST_FLOW_OK;
}

void Renderer::move_boxes(PendingFrame& frame, CarvingResult carving, BufferPtr& output) {
  const Plan& plan = *frame.plan;
  Derivation derivation{.size = plan.out.size(),
                        .links = std::move(frame.inputs.links),
                        .buffers = frame.inputs.buffers,
                        .moved_by_filter = carving.boxes};
  if (frame.mode != TransformMode::Unchanged) {
    derivation.geometry = plan.geometry;
    derivation.map = carving.meshes.empty()
                         ? std::shared_ptr<const CoordinateMap>(frame.plan, &plan.map)
                         : std::make_shared<CoordinateMap>(
                               CoordinateMap{.parts = {}, .meshes = std::move(carving.meshes)});
  }
  if (!box_mover_.has_work(derivation)) return;

  if (!gst_buffer_is_writable(output.get())) {
    BufferPtr own = sharing_pool_.empty_buffer();
    SharingPool::append(own.get(), output.get(), GST_BUFFER_COPY_METADATA);
    output = std::move(own);
  }
  GstVideoInfo in_info = plan.in.info;
  GstVideoInfo out_info = plan.out.info;
  GstVideoMetaTransform scale{&in_info, &out_info};
  if (derivation.geometry == Geometry::Scaled) derivation.scale = &scale;
  box_mover_.move(std::move(derivation), output.get());
}

BufferPtr Renderer::copy_if_pool_is_bounded(const Plan& plan, GstCaps* caps, BufferPtr buffer) {
  if (is_from_unbounded_pool(buffer.get())) return buffer;
  if (!pool_of_copies_) pool_of_copies_ = new_unbounded_pool(backend_, caps);
  Plan unchanged;
  unchanged.in = unchanged.out = plan.in;
  unchanged.views = plan.views;
  PendingFrame frame;
  frame.inputs.buffers.push_back(std::move(buffer));
  frame.plan = std::make_shared<Plan>(std::move(unchanged));
  frame.mode = TransformMode::Unchanged;
  BufferPtr copy;
  CarvingResult none;
  make_pixels(frame, pool_of_copies_.get(), copy, none);
  return copy;
}

// `view` counts within the buffer. Without inputs, the work is in place.
void Renderer::run(const PendingFrame& frame, int view, std::span<const BufferView> inputs,
                   const BufferView& output, CarvingResult& carving) {
  const Plan& plan = *frame.plan;
  const bool interlaced = plan.in.is_interlaced(frame.inputs.buffers.front().get());
  const auto work = [&](Device& device, std::span<Picture> from, Picture to) {
    const auto describe = [&](Picture& picture) {
      picture.interlaced = interlaced;
      picture.packing = plan.views.packing;
    };
    std::ranges::for_each(from, describe);
    describe(to);
    if (frame.mode == TransformMode::Unchanged) return copy_picture(device, from.front(), to);
    filter_.process({plan, device, from, to, frame.inputs.first_view + view,
                     frame.inputs.buffers.front().get(), carving.boxes, carving.meshes});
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
    BufferLayout({picture.get(), &plan.out})
        .describe_in(buffer.get(), view++, gst_buffer_get_size(buffer.get()));
    SharingPool::append(buffer.get(), picture.get());
  }
  return buffer;
}

}  // namespace cudafx::gst
