// Runs what is in pipelines/, as a user would. Needs $CUDAFX_SOURCE and $CUDAFX_BUILD.

#include <cmath>
#include <filesystem>

#include "support/pipeline.h"
#include "support/reference.h"

namespace cudafx::test {
namespace {

// A folder with six frames of the scene in "a clip.mp4", and the first in scene.png.
class Workshop {
 public:
  Workshop() : folder_(gst::take_string(g_dir_make_tmp("cudafx-XXXXXX", nullptr))) {
    run("cudafx-draw-scene 'a clip.mp4' 6 && cudafx-draw-scene scene.png 1");
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  // Returns what the command printed. It must succeed, or else fail, as told.
  std::string run(const std::string& command, bool succeeds = true) const {
    std::string script = concat(
        "exec 2>&1; PATH=$CUDAFX_SOURCE/pipelines:$CUDAFX_BUILD/pipelines:$PATH; ",
        on_gpu() ? ""
                 : "export CUDA_VISIBLE_DEVICES= GST_PLUGIN_FEATURE_RANK=nvh264dec:0,nvjpegdec:0; ",
        command);
    std::array<const char*, 4> arguments{"bash", "-c", script.c_str(), nullptr};
    gchar* output = nullptr;
    gint status = 0;
    g_spawn_sync(folder_.c_str(), const_cast<gchar**>(arguments.data()), nullptr,
                 G_SPAWN_SEARCH_PATH, nullptr, nullptr, &output, nullptr, &status, nullptr);
    std::string printed = gst::take_string(output);
    check((status == 0) == succeeds, command, " printed: ", printed);
    return printed;
  }

  std::vector<Picture> frames(const std::string& name) const {
    return Pipeline(concat("filesrc location=\"", folder_, '/', name,
                           "\" ! decodebin ! videoconvert ! video/x-raw,format=RGB ! appsink "
                           "name=out sync=false"))
        .frames();
  }

  // As "frames of size".
  std::string summary(const std::string& name) const {
    const std::vector<Picture> pictures = frames(name);
    return concat(pictures.size(), " of ", pictures.at(0).size());
  }

 private:
  std::string folder_;
};

// The RMS difference between neighbours across: what a blur takes away.
double detail(const Picture& picture, const Rect& area) {
  double sum = 0;
  for (int y = area.y; y < area.bottom(); ++y) {
    for (int x = area.x; x < area.right(); ++x)
      sum += std::pow(picture.at(1, x, y) - picture.at(1, x + 1, y), 2);
  }
  return std::sqrt(sum / area.width / area.height);
}

}  // namespace

CASE(the_demo_takes_the_scene_a_clip_and_a_picture) {
  const Workshop shop;
  const std::string report = shop.run("demo.sh");
  check_contains(report, concat("Back end: ", backend_name()));
  check_contains(report, "120 frames at");
  const Picture first = shop.frames("cudafx-demo.mp4").at(0);
  check_equal(first.size(), {960, 360});
  check(detail(first, {490, 0, 460, 360}) < detail(first, {10, 0, 460, 360}) / 2,
        "the right eye isn't blurred");
  shop.run("demo.sh 'a clip.mp4' && demo.sh scene.png");
  check_equal(shop.summary("cudafx-demo.mp4"), "6 of 960x360");
  check_equal(shop.summary("cudafx-demo.png"), "1 of 960x360");
  check_contains(shop.run("demo.sh nothing.mp4", false), "no file named nothing.mp4");
  check_contains(shop.run("echo words >notes.txt; demo.sh notes.txt", false),
                 "no video or picture");
}

CASE(redaction) {
  const Workshop shop;
  shop.run(
      "privacy-zone.sh 'a clip.mp4' zone.mp4 '360, 570, 200, 90;0,0,9,9' && cudafx-moving-boxes "
      "boxes.mp4");
  const Rect digits{390, 602, 84, 28};
  const double legible = detail(shop.frames("a clip.mp4").at(0), digits);
  check(detail(shop.frames("zone.mp4").at(0), digits) < legible / 5, "the zone is legible");
  // Frame 6 is one that the example's detector misses.
  check(detail(shop.frames("boxes.mp4").at(6), {414, 602, 84, 28}) < legible / 5,
        "the plate is legible");
}

CASE(conversion_and_scaling) {
  const Workshop shop;
  shop.run(
      "CUDAFX_SCREEN=videotestsrc screen-capture.sh screen.mp4 4 && ladder.sh 'a clip.mp4' rung && "
      "round-trip-444.sh scene.png back.png 50000");
  check_equal(shop.summary("screen.mp4"), "4 of 320x240");
  check_equal(shop.summary("rung-720.mp4"), "6 of 1280x720");
  check_equal(shop.summary("rung-480.mp4"), "6 of 854x480");
  check_equal(shop.summary("rung-360.mp4"), "6 of 640x360");
  // On the plate's edge, where 4:2:0 would mix its yellow with the car's red.
  const Picture back = shop.frames("back.png").at(0);
  check_near({back.at(0, 380, 596), back.at(1, 380, 596), back.at(2, 380, 596)}, {0xFF, 0xE4, 0x5C},
             24);
}

CASE(compositing) {
  const Workshop shop;
  shop.run(
      "clip='a clip.mp4'; stereo-pair.sh \"$clip\" \"$clip\" pair.mp4 && half-side-by-side.sh "
      "\"$clip\" half.mp4 && "
      "mosaic.sh mosaic.mp4 \"$clip\" \"$clip\" \"$clip\" \"$clip\"");
  check_equal(shop.summary("pair.mp4"), "6 of 2560x720");
  check_equal(shop.summary("half.mp4"), "6 of 1280x360");
  check_equal(shop.summary("mosaic.mp4"), "6 of 640x360");
}

CASE(carving) {
  const Workshop shop;
  shop.run("carve-4x3.sh 'a clip.mp4' narrow.mp4 && carve-still.sh scene.png still.png 1260 730");
  check_equal(shop.summary("narrow.mp4"), "6 of 480x360");
  check_equal(shop.summary("still.png"), "1 of 1260x730");
}

}  // namespace cudafx::test
