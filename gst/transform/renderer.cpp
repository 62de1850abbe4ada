#include "transform/renderer.h"

#include "meta/metadata.h"
#include "picture/copy.h"
#include "runtime/allocation.h"

namespace cudafx::gst {

GstFlowReturn Renderer::render(PendingFrame& frame, GstBufferPool* pool, BufferPtr& output) {
  geometry_ = {};
  const GstFlowReturn flow = make_pixels(frame, pool, output);
  if (flow == GST_FLOW_OK) move_boxes(frame, output);
  return flow;
}

// Also gives the output its timestamps, flags and all metadata but boxes and masks.
GstFlowReturn Renderer::make_pixels(PendingFrame& frame, GstBufferPool* pool, BufferPtr& output) {
  const Plan& plan = *frame.plan;
  std::vector<BufferPtr>& inputs = frame.inputs.buffers;
  std::vector<BufferView> views;
  for (const BufferPtr& buffer : inputs) {
    for (int i = 0; i < plan.views.per_buffer; ++i)
      views.push_back({buffer.get(), &plan.in, i, plan.views.per_buffer});
  }

  const bool in_place = frame.may_forward && frame.mode == TransformMode::InPlace &&
                        can_write_in_place(frame.first_buffer());
  if (in_place) {
    for (const BufferView& view : views) run(frame, view.index, {}, view);
  }
  if (in_place || (frame.may_forward && frame.mode == TransformMode::Unchanged)) {
    output = std::move(inputs.front());
    return GST_FLOW_OK;
  }

  // Separated views are made last to first, so that the geometry that remains is the first view's.
  std::vector<BufferPtr> pictures(plan.pictures_per_output());
  for (int i = plan.pictures_per_output() - 1; i >= 0; --i) {
    const GstFlowReturn flow = acquire(*backend_, plan.out, pool, pictures[i]);
    if (flow != GST_FLOW_OK) return flow;
    if (plan.geometry == Geometry::ContentAware) geometry_.boxes = plain_boxes(frame.inputs.links);
    run(frame, i, std::span(views).subspan(i, views.size() / pictures.size()),
        {pictures[i].get(), &plan.out});
  }
  output = pictures.size() == 1 ? std::move(pictures.front()) : as_separated_views(plan, pictures);
  if (frame.mode == TransformMode::Unchanged) {
    move_metadata(Plan::unchanged(plan.in), {inputs.data(), 1}, output.get());
  } else {
    move_metadata(plan, inputs, output.get());
  }
  return GST_FLOW_OK;
}

// Makes one picture. `view` is its index within the buffer. With no inputs, the work is in place.
void Renderer::run(const PendingFrame& frame, int view, std::span<const BufferView> inputs,
                   const BufferView& output) {
  const Plan& plan = *frame.plan;
  const auto work = [&](Device& device, std::span<Picture> from, Picture to) {
    const auto describe = [&](Picture& picture) {
      picture.interlaced = plan.in.is_interlaced(frame.first_buffer());
      picture.packing = plan.views.packing;
    };
    std::ranges::for_each(from, describe);
    describe(to);
    if (frame.mode == TransformMode::Unchanged) return copy_picture(device, from.front(), to);
    filter_.process(
        {plan, device, from, to, frame.inputs.first_view + view, frame.first_buffer(), geometry_});
  };
  backend_->run(inputs, output, {std::cref(work), filter_.is_single_pass(plan)});
  forget_device_failure(element_);
  step_log_.write(element_, backend_->trace());
}

// Joins one buffer for each view into a single buffer with multiview-mode=separated.
BufferPtr Renderer::as_separated_views(const Plan& plan, std::span<const BufferPtr> pictures) {
  if (plan.out.in_cuda_memory && pictures.size() > gst_buffer_get_max_memory()) {
    throw Error(Cause::Input, "a buffer in CUDA memory holds up to ", gst_buffer_get_max_memory(),
                " separated views, not ", pictures.size());
  }
  BufferPtr buffer = sharing_pool_.empty_buffer();
  for (int view = 0; const BufferPtr& picture : pictures) {
    BufferLayout({picture.get(), &plan.out})
        .describe_in(buffer.get(), view++, gst_buffer_get_size(buffer.get()));
    SharingPool::append(buffer.get(), picture.get());
  }
  return buffer;
}

void Renderer::move_boxes(PendingFrame& frame, BufferPtr& output) {
  const Plan& plan = *frame.plan;
  Derivation derivation{.size = plan.out.size(),
                        .links = std::move(frame.inputs.links),
                        .buffers = frame.inputs.buffers,
                        .moved_by_filter = geometry_.boxes};
  if (frame.mode != TransformMode::Unchanged) {
    derivation.geometry = plan.geometry;
    derivation.map = {frame.plan, &plan.map};
  }
  if (!geometry_.map.warps.empty())
    derivation.map = std::make_shared<CoordinateMap>(std::move(geometry_.map));
  if (!box_mover_.has_work(derivation)) return;

  if (!gst_buffer_is_writable(output.get()))
    output = sharing_pool_.share(output.get(), GST_BUFFER_COPY_METADATA);
  GstVideoMetaTransform scale = plan.scale_transform();
  if (derivation.geometry == Geometry::Scaled) derivation.scale = &scale;
  box_mover_.move(std::move(derivation), output.get());
}

BufferPtr Renderer::copy_if_pool_is_bounded(const Plan& plan, GstPad* pad, BufferPtr buffer) {
  if (is_from_unbounded_pool(buffer.get())) return buffer;
  if (!pool_of_copies_)
    pool_of_copies_ = new_unbounded_pool(*backend_, CapsPtr(gst_pad_get_current_caps(pad)).get());
  auto copying = std::make_shared<Plan>(Plan::unchanged(plan.in));
  copying->views = plan.views;
  PendingFrame frame{.plan = std::move(copying)};
  frame.inputs.buffers.push_back(std::move(buffer));
  BufferPtr copy;
  make_pixels(frame, pool_of_copies_.get(), copy);
  return copy;
}

}  // namespace cudafx::gst
