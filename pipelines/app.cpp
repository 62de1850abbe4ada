#include "app.h"

#include <filesystem>
#include <iostream>
#include <vector>

#include "core/error.h"
#include "scene.h"

namespace cudafx::examples {
namespace {

bool has(const char* element) {
  return gst::ObjectPtr<GstElementFactory>(gst_element_factory_find(element)) != nullptr;
}

std::string encoder_for(const std::string& output) {
  if (output.ends_with(".png")) return "videoconvert ! pngenc snapshot=true";
  if (has("nvh264enc")) return "videoconvert ! nvh264enc ! h264parse ! mp4mux";
  if (has("x264enc"))
    return "videoconvert ! video/x-raw,format={NV12,I420} ! x264enc pass=qual "
           "speed-preset=veryfast ! mp4mux";
  // jpegenc would store any YUV as if it were full-range BT.601.
  return "videoconvert ! video/x-raw,format=RGB ! jpegenc ! qtmux";
}

std::string text_of(GstMessage* message) {
  const GValue* error = gst_structure_get_value(gst_message_get_structure(message), "gerror");
  return concat(GST_MESSAGE_SRC_NAME(message), ": ",
                static_cast<const GError*>(g_value_get_boxed(error))->message);
}

}  // namespace

App::App(const std::string& input, const std::string& elements, const std::string& output,
         int scene_frames) {
  if (!input.empty() && !std::filesystem::is_regular_file(input))
    throw Error(Cause::Input, "there is no file named ", input);
  if (std::error_code unknown; std::filesystem::equivalent(input, output, unknown)) {
    throw Error(Cause::Input, output, " is both the input and the output");
  }
  const char* source = input.empty() ? "appsrc name=source"
                                     : "filesrc name=source ! decodebin ! videoconvert ! videoflip "
                                       "name=flip video-direction=auto";
  const std::string description =
      concat(source, " ! videoconvert ! queue ! ", elements, " ! queue ! ", encoder_for(output),
             " ! filesink name=sink");
  GError* error = nullptr;
  GstElement* pipeline =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline == nullptr)
    throw Error(Cause::Settings,
                std::unique_ptr<GError, gst::Releaser<g_error_free>>(error)->message);
  pipeline_.reset(GST_ELEMENT_CAST(gst_object_ref_sink(pipeline)));

  g_object_set(element("sink"), "location", output.c_str(), nullptr);
  if (input.empty()) {
    play_scene(element("source"), scene_frames);
  } else {
    g_object_set(element("source"), "location", input.c_str(), nullptr);
  }
}

App::~App() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

GstElement* App::element(const char* name) const {
  return gst::ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(pipeline_.get()), name)).get();
}

void App::run(const std::function<void()>& tick) {
  const gst::ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  const GstMessageType wanted =
      gst::combine(GST_MESSAGE_EOS, GST_MESSAGE_ERROR, GST_MESSAGE_WARNING);
  while (true) {
    const gst::MiniObjectPtr<GstMessage> message(
        gst_bus_timed_pop_filtered(bus.get(), GST_SECOND / 5, wanted));
    tick();
    if (!message) continue;
    if (message->type == GST_MESSAGE_EOS) return;
    if (message->type == GST_MESSAGE_ERROR) throw Error(Cause::Input, text_of(message.get()));
    std::cerr << "warning: " << text_of(message.get()) << '\n';
  }
}

double App::progress() const {
  gint64 position = 0;
  gint64 duration = 0;
  const bool known = gst_element_query_position(pipeline_.get(), GST_FORMAT_TIME, &position) &&
                     gst_element_query_duration(pipeline_.get(), GST_FORMAT_TIME, &duration) &&
                     duration > 0;
  return known ? clamp(static_cast<double>(position) / static_cast<double>(duration), 0.0, 1.0)
               : -1;
}

int run_main(int argc, char** argv,
             const std::function<void(std::span<const std::string>)>& body) noexcept {
  try {
    gst_init(&argc, &argv);
    // pngdec garbles 16-bit pictures, so let gdkpixbufdec go first where that is installed.
    if (const gst::ObjectPtr<GstElementFactory> pixbuf{gst_element_factory_find("gdkpixbufdec")})
      gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(pixbuf.get()), GST_RANK_PRIMARY + 1);
    body(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "\nerror: " << failure.what() << '\n';
    return 1;
  }
}

}  // namespace cudafx::examples
