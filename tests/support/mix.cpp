#include "support/mix.h"

#include <gst/app/app.h>

namespace cudafx::test {
namespace {

std::string description_of(const std::string& element, size_t inputs, const Route& route) {
  const std::string fields = route.out_fields.empty() ? "" : ',' + route.out_fields;
  std::string text =
      concat(element, " name=mix ! appsink name=out sync=false caps=\"video/x-raw", fields);
  if (on_gpu() && route.cuda_out) text += ";video/x-raw(memory:CUDAMemory)" + fields;
  text += '"';
  for (size_t i = 0; i < inputs; ++i)
    text += concat(" appsrc name=in", i, " format=time ! mix.sink_", i);
  return text;
}

}  // namespace

Mix::Mix(const std::string& element, std::vector<MixInput> inputs, Route route)
    : inputs_(std::move(inputs)),
      route_(std::move(route)),
      pipeline_(description_of(element, inputs_.size(), route_)) {
  answer_allocation(GST_PAD(pipeline_.element("out")->sinkpads->data), route_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    gst_app_src_set_caps(GST_APP_SRC(pipeline_.element(concat("in", i)).get()), caps_of(i).get());
    set(i, inputs_[i].settings);
  }
}

CapsPtr Mix::caps_of(size_t index) const {
  const MixInput& input = inputs_[index];
  const std::string text = input.picture.caps(input.fields);
  const CapsPtr possible(gst_pad_get_pad_template_caps(pad(index).get()));
  return parse_caps(text, on_gpu() && input.cuda &&
                              gst_caps_can_intersect(possible.get(), parse_caps(text, true).get()));
}

BufferPtr Mix::buffer_for(size_t index) const {
  const MixInput& input = inputs_[index];
  GstContext* context = nullptr;
  if (is_cuda(caps_of(index).get()))
    context = input.context != nullptr ? input.context : shared_gpu_context();
  BufferPtr buffer = new_guarded_buffer(input.picture, input.padding, context);
  input.picture.write(buffer.get());
  return buffer;
}

SamplePtr Mix::step(std::vector<BufferPtr> buffers) {
  if (frames_ == 0) pipeline_.set_state(GST_STATE_PLAYING);
  buffers.resize(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    BufferPtr buffer = buffers[i] ? std::move(buffers[i]) : buffer_for(i);
    buffer->pts = frames_ * GST_SECOND / 30;
    buffer->duration = (frames_ + 1) * GST_SECOND / 30 - buffer->pts;
    gst_app_src_push_buffer(GST_APP_SRC(pipeline_.element(concat("in", i)).get()),
                            buffer.release());
  }
  ++frames_;
  SamplePtr sample = pipeline_.pull();
  if (route_.downstream_has_pool)
    check_guards(gst_sample_get_buffer(sample.get()), picture_of(sample));
  return sample;
}

ObjectPtr<GstPad> Mix::pad(size_t index) const {
  return ObjectPtr<GstPad>(
      gst_element_get_static_pad(pipeline_.element("mix").get(), concat("sink_", index).c_str()));
}

void Mix::set(size_t index, const std::string& settings) const {
  set_properties(pad(index).get(), settings);
}

std::string placed_at(const Rect& rect) {
  return concat(" xpos=", rect.x, " ypos=", rect.y, " width=", rect.width, " height=", rect.height,
                ' ');
}

}  // namespace cudafx::test
