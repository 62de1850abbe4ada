#include "support/pipeline.h"

#include <gst/app/app.h>

namespace cudafx::test {

Pipeline::Pipeline(const std::string& description, GstContext* context)
    : pipeline_(parse_launch(description)), messages_(pipeline_.get()) {
  for (const GList* child = GST_BIN_CHILDREN(get()); child != nullptr; child = child->next) {
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(child->data), "active-backend") !=
        nullptr) {
      gst_util_set_object_arg(G_OBJECT(child->data), "backend", backend_name());
    }
  }
  if (on_gpu()) gst_element_set_context(get(), context != nullptr ? context : shared_gpu_context());
}

Pipeline::~Pipeline() {
  gst_element_set_state(get(), GST_STATE_NULL);
}

ObjectPtr<GstElement> Pipeline::element(const std::string& name) const {
  ObjectPtr<GstElement> found(gst_bin_get_by_name(GST_BIN(get()), name.c_str()));
  check(found != nullptr, "there is no element named ", name);
  return found;
}

void Pipeline::set_state(GstState state) {
  if (gst_element_set_state(get(), state) == GST_STATE_CHANGE_FAILURE)
    check(false, shown(messages_.take(GST_MESSAGE_ERROR)));
}

void Pipeline::settle(GstState state) {
  set_state(state);
  if (gst_element_get_state(get(), nullptr, nullptr, 60 * GST_SECOND) != GST_STATE_CHANGE_SUCCESS)
    check(false, "stuck on the way to ", state, ": ", shown(messages_.take(GST_MESSAGE_ERROR)));
}

void Pipeline::run() {
  set_state(GST_STATE_PLAYING);
  if (!messages_.wait_for_end()) check(false, shown(messages_.take(GST_MESSAGE_ERROR)));
}

std::string Pipeline::run_to_error() {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  check(!messages_.wait_for_end(), "the pipeline ran to its end");
  return messages_.take(GST_MESSAGE_ERROR).front();
}

std::string Pipeline::sole_error() {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  check(!messages_.wait_for_end(), "the pipeline ran to its end");
  // At NULL the bus would drop its messages. The source's own may make this count as a failure.
  gst_element_set_state(get(), GST_STATE_READY);
  std::vector<std::string> errors = messages_.take(GST_MESSAGE_ERROR);
  settle(GST_STATE_NULL);
  std::erase(errors, kSourceHasStopped);
  check(errors.size() == 1, "expected one error, got ", errors.size(), ": ", shown(errors));
  return errors.front();
}

SamplePtr Pipeline::pull(const std::string& sink) {
  const ObjectPtr<GstElement> app = element(sink);
  for (int tenths = 0; tenths < 3000; ++tenths) {
    if (SamplePtr sample{gst_app_sink_try_pull_sample(GST_APP_SINK(app.get()), GST_SECOND / 10)})
      return sample;
    const std::vector<std::string> errors = messages_.take(GST_MESSAGE_ERROR);
    check(errors.empty(), shown(errors));
    if (gst_app_sink_is_eos(GST_APP_SINK(app.get()))) return nullptr;
  }
  throw std::runtime_error("the pipeline hangs");
}

std::vector<Picture> Pipeline::frames(const std::string& sink) {
  set_state(GST_STATE_PLAYING);
  std::vector<Picture> pictures;
  while (const SamplePtr sample = pull(sink)) pictures.push_back(picture_of(sample));
  return pictures;
}

void Pipeline::push(const std::string& source, const Picture& picture, GstClockTime time,
                    GstClockTime duration) {
  GstBuffer* buffer = gst_buffer_new_memdup(picture.bytes(), picture.info().size);
  buffer->pts = time;
  buffer->duration = duration;
  check(gst_app_src_push_buffer(GST_APP_SRC(element(source).get()), buffer) == GST_FLOW_OK, source,
        " took no frame");
}

void Pipeline::end(const std::string& source) {
  gst_app_src_end_of_stream(GST_APP_SRC(element(source).get()));
}

Picture picture_of(const SamplePtr& sample) {
  check(sample != nullptr, "the stream ended early");
  return Picture::read(gst_sample_get_buffer(sample.get()), gst_sample_get_caps(sample.get()));
}

std::vector<Picture> decode(const std::string& name, const std::string& format, int count,
                            int first) {
  Pipeline pipeline(concat("filesrc location=", media_path(name),
                           " ! decodebin ! videoconvert ! video/x-raw,format=", format,
                           " ! appsink name=out sync=false max-buffers=4"));
  pipeline.set_state(GST_STATE_PLAYING);
  std::vector<Picture> pictures;
  for (int i = 0; i < first + count; ++i) {
    const SamplePtr sample = pipeline.pull();
    if (i >= first) pictures.push_back(picture_of(sample));
  }
  return pictures;
}

}  // namespace cudafx::test
