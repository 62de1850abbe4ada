// cudafx-demo [FILE [OUTPUT]]: shrinks, carves off a quarter of the width, blurs the right eye
// only, packs side by side, and converts for the encoder.

#include <gst/pbutils/pbutils.h>
#include <gst/video/video.h>

#include <atomic>
#include <filesystem>
#include <iomanip>
#include <iostream>

#include "app.h"
#include "core/error.h"
#include "scene.h"

namespace cudafx::examples {
namespace {

struct Media {
  Size size = kSceneSize;
  bool is_picture = false;
  GstVideoOrientationMethod turn = GST_VIDEO_ORIENTATION_IDENTITY;
};

Media inspect(const std::string& path) {
  if (path.empty()) return {};
  if (!std::filesystem::is_regular_file(path))
    throw Error(Cause::Input, "there is no file named ", path);
  const gst::ObjectPtr<GstDiscoverer> discoverer(gst_discoverer_new(60 * GST_SECOND, nullptr));
  const std::string uri = gst::take_string(gst_filename_to_uri(path.c_str(), nullptr));
  const gst::ObjectPtr<GstDiscovererInfo> info(
      gst_discoverer_discover_uri(discoverer.get(), uri.c_str(), nullptr));
  const std::unique_ptr<GList, gst::Releaser<gst_discoverer_stream_info_list_free>> streams(
      info ? gst_discoverer_info_get_video_streams(info.get()) : nullptr);
  if (!streams)
    throw Error(Cause::Input, path, " holds no video or picture that GStreamer can read");

  auto* video = static_cast<GstDiscovererVideoInfo*>(streams->data);
  Media media{{static_cast<int>(gst_discoverer_video_info_get_width(video)),
               static_cast<int>(gst_discoverer_video_info_get_height(video))},
              gst_discoverer_video_info_is_image(video) != FALSE};
  if (const GstTagList* tags =
          gst_discoverer_stream_info_get_tags(GST_DISCOVERER_STREAM_INFO(video))) {
    gst_video_orientation_from_tag(const_cast<GstTagList*>(tags), &media.turn);
  }
  for (const auto quarter : {GST_VIDEO_ORIENTATION_90R, GST_VIDEO_ORIENTATION_90L,
                             GST_VIDEO_ORIENTATION_UL_LR, GST_VIDEO_ORIENTATION_UR_LL}) {
    if (media.turn == quarter) std::swap(media.size.width, media.size.height);
  }
  return media;
}

std::string elements_for(Size in) {
  const int factor = greater(2, ceil_div(greater(in.width, in.height), 960));
  // Encoders want even sides.
  const auto even = [](int side) { return side < 2 ? 1 : side & ~1; };
  const Size view{even(in.width / factor * 3 / 4), even(in.height / factor)};
  return concat("video/x-raw,format=RGBA ! cudadownsample name=first factor=", factor,
                " ! cudaseamcarve width=", view.width, " height=", view.height,
                " ! cudacomposite ! cudablur sigma=4 strength=0 zones=", view.width, ",0,",
                view.width, ',', view.height, " ! cudargba2nv12 name=last");
}

void demo(std::span<const std::string> arguments) {
  const std::string input = arguments.empty() ? "" : arguments[0];
  const Media media = inspect(input);
  const std::string output = arguments.size() > 1 ? arguments[1]
                             : media.is_picture   ? "cudafx-demo.png"
                                                  : "cudafx-demo.mp4";
  std::atomic<int> frames = 0;
  App app(input, elements_for(media.size), output);
  // Left to find the tag, videoflip would first announce the unturned size.
  if (!input.empty()) g_object_set(app.element("flip"), "video-direction", media.turn, nullptr);
  gst_pad_add_probe(
      GST_PAD(app.element("last")->srcpads->data), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo*, gpointer count) {
        ++*static_cast<std::atomic<int>*>(count);
        return GST_PAD_PROBE_OK;
      },
      &frames, nullptr);

  const gint64 start = g_get_monotonic_time();
  app.run([&] {
    const double progress = app.progress();
    std::cerr << '\r' << frames << " frames"
              << (progress >= 0 ? concat(", ", static_cast<int>(100 * progress), "%  ") : "");
  });
  const double seconds = static_cast<double>(g_get_monotonic_time() - start) / G_USEC_PER_SEC;

  GValue backend = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(app.element("first")), "active-backend", &backend);
  std::cerr << '\n';
  std::cout << "Back end: " << gst::take_string(gst_value_serialize(&backend)) << '\n'
            << frames << (frames == 1 ? " frame at " : " frames at ") << std::fixed
            << std::setprecision(1) << frames / seconds
            << " frames a second, with starting, decoding and encoding\nWrote " << output << '\n';
}

}  // namespace
}  // namespace cudafx::examples

int main(int argc, char** argv) {
  return cudafx::examples::run_main(argc, argv, cudafx::examples::demo);
}
