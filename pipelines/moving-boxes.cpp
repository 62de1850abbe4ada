// cudafx-moving-boxes OUTPUT [FILE]: embeds cudaredact, attaches a box to every frame as a detector
// would, and changes the style while playing. In the scene the box follows the car's number plate.

#include <gst/video/video.h>

#include <array>
#include <cmath>

#include "job.h"
#include "program.h"
#include "scene.h"

namespace cudafx::examples {
namespace {

struct Detector {
  bool knows_the_scene;
  int frame = 0;

  // A real one would look at the pixels.
  Rect detect() const {
    if (knows_the_scene) return plate_in(frame);
    return {static_cast<int>(200 + 150 * std::sin(frame / 20.0)), 60, 120, 160};
  }
};

GstPadProbeReturn attach_box(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  auto& detector = *static_cast<Detector*>(data);
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  info->data = buffer;
  // Every seventh frame is a miss, which `hold` covers.
  if (detector.frame % 7 != 6) {
    const Rect box = detector.detect();
    gst_buffer_add_video_region_of_interest_meta(buffer, "plate", box.x, box.y, box.width,
                                                 box.height);
  }
  // Properties may be set from any thread, and take effect between frames.
  constexpr std::array kStyles = {"gaussian", "pixelate", "fill"};
  gst_util_set_object_arg(G_OBJECT(GST_PAD_PARENT(pad)), "style",
                          kStyles[detector.frame / 40 % kStyles.size()]);
  ++detector.frame;
  return GST_PAD_PROBE_OK;
}

void redact(std::span<char*> arguments, apply::Control& control) {
  if (arguments.empty()) throw Error(Cause::Settings, "usage: cudafx-moving-boxes OUTPUT [FILE]");
  Detector detector{arguments.size() < 2};
  apply::Job job({.input = detector.knows_the_scene ? "appsrc name=scene" : arguments[1],
                  .outputs = {{arguments[0], "cudaredact name=hide labels=plate"}},
                  .input_is_source = detector.knows_the_scene,
                  .writing = {.fallback_format = "mp4"}},
                 control);
  if (detector.knows_the_scene) play_scene(job.graph().element("scene"), 120);
  gst_pad_add_probe(GST_PAD(job.graph().element("hide")->sinkpads->data), GST_PAD_PROBE_TYPE_BUFFER,
                    attach_box, &detector, nullptr);
  job.run();
}

}  // namespace
}  // namespace cudafx::examples

int main(int argc, char** argv) {
  using namespace cudafx;
  return apply::run_main(
      [&](apply::Control& control) { examples::redact({argv + 1, argv + argc}, control); });
}
