// Runs what is in pipelines/, as a user would. Needs $CUDAFX_SOURCE and $CUDAFX_BUILD.

#include <cmath>

#include "support/pipeline.h"
#include "support/programs.h"
#include "support/reference.h"

namespace cudafx::test {
namespace {

// A folder with six frames of the scene in "a clip.mp4", and the first in scene.png.
class Workshop {
 public:
  Workshop() { run("cudafx-draw-scene 'a clip.mp4' 6 && cudafx-draw-scene scene.png 1"); }

  std::string run(const std::string& command, bool succeeds = true) const {
    return folder_.run(
        concat(
            "PATH=$CUDAFX_SOURCE/pipelines:$CUDAFX_BUILD/pipelines:$PATH; ",
            on_gpu()
                ? ""
                : "export CUDA_VISIBLE_DEVICES= GST_PLUGIN_FEATURE_RANK=nvh264dec:0,nvjpegdec:0; ",
            command),
        succeeds);
  }

  std::vector<Picture> frames(const std::string& name) const {
    return Pipeline(concat("filesrc location=\"", folder_.path(), '/', name,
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
  Folder folder_;
};

// Neither pngenc nor any other element writes sixteen-bit colour.
constexpr const char* kWriteDeepPng = R"(python3 - <<END
import struct, zlib
def chunk(data): return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))
rows = (b"\0" + b"\xff\xff\0\0\0\0" * 320) * 192
header = struct.pack(">IIBBBBB", 320, 192, 16, 2, 0, 0, 0)
open("deep.png", "wb").write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND"))
END)";

// A quarter turn in the track header's matrix, which not every qtmux writes.
constexpr const char* kTurnPhoneClip = R"(python3 - <<END
import struct
clip = bytearray(open("phone.mov", "rb").read())
struct.pack_into(">5i", clip, clip.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
open("phone.mov", "wb").write(clip)
END)";

// Red pictures of 320x192, once the last is turned as its header says.
std::vector<std::string> write_awkward_inputs(const Workshop& shop) {
  shop.run(kWriteDeepPng);
  const auto write = [&](const char* name, int frames, const std::string& rest) {
    shop.run(concat("gst-launch-1.0 videotestsrc pattern=red num-buffers=", frames,
                    " ! video/x-raw,format=RGB ! videoconvert ! video/x-raw,", rest,
                    " ! filesink location=", name));
  };
  const bool has_x264 =
      ObjectPtr<GstElementFactory>(gst_element_factory_find("x264enc")) != nullptr;
  write("photo.jpg", 1, "width=320,height=192,format=Y444,colorimetry=1:4:0:0 ! jpegenc");
  write("ten-bit.mov", 2,
        concat("width=320,height=192,format=",
               has_x264 && !on_gpu() ? "I420_10LE ! x264enc" : "v210", " ! qtmux"));
  write("phone.mov", 2, "width=192,height=320,format=I420,colorimetry=1:4:0:0 ! jpegenc ! qtmux");
  shop.run(kTurnPhoneClip);
  return {"photo.jpg", "deep.png", "ten-bit.mov", "phone.mov"};
}

void check_red(const Workshop& shop, const std::string& name, Size size) {
  in_context(name, [&] {
    const Picture first = shop.frames(name).at(0);
    check_equal(first.size(), size);
    check_near({first.at(0, 9, 9), first.at(1, 9, 9), first.at(2, 9, 9)}, {255, 0, 0}, 8);
  });
}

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

CASE_NEEDING(Python, python_moves_a_zone) {
  const Workshop shop;
  check_contains(shop.run("redact.py 'a clip.mp4' zone.mkv"), "Back end: cpu");
  check_equal(shop.summary("zone.mkv"), "6 of 1280x720");
  const Rect digits{390, 602, 84, 28};
  check(detail(shop.frames("zone.mkv").at(0), digits) <
            detail(shop.frames("a clip.mp4").at(0), digits) / 3,
        "the plate is legible");
  check_contains(shop.run("redact.py nothing.mp4 out.mkv", false), "error: source: ");
  for (const std::string& input : write_awkward_inputs(shop)) {
    shop.run(concat("redact.py ", input, " out.mkv"));
    in_context(input, [&] { check_red(shop, "out.mkv", {320, 192}); });
  }
}

CASE(whatever_decodebin_delivers_is_taken) {
  const Workshop shop;
  const std::vector<std::pair<std::string, Size>> examples{
      {"carve-4x3.sh $in out.mp4 48", {64, 48}},
      {"carve-still.sh $in out.png 310 190", {310, 190}},
      {"cudafx-moving-boxes out.mp4 $in", {320, 192}},
      {"demo.sh $in out.mp4", {240, 96}},
      {"half-side-by-side.sh $in out.mp4", {320, 96}},
      {"ladder.sh $in rung 40 32 16 && mv rung-32.mp4 out.mp4", {54, 32}},
      {"mosaic.sh out.mp4 $in $in", {640, 180}},
      {"privacy-zone.sh $in out.mp4 0,0,30,30", {320, 192}},
      {"round-trip-444.sh $in out.png", {320, 192}},
      {"stereo-pair.sh $in $in out.mp4", {640, 192}},
  };
  for (const std::string& input : write_awkward_inputs(shop)) {
    for (const auto& example : examples) {
      const std::string& command = example.first;
      in_context(concat(command, " on ", input), [&] {
        shop.run(concat("rm -f out.*; in=", input, "; ", command));
        check_red(shop, command.substr(command.rfind("out."), 7), example.second);
      });
    }
  }
}

CASE(carving) {
  const Workshop shop;
  shop.run("carve-4x3.sh 'a clip.mp4' narrow.mp4 && carve-still.sh scene.png still.png 1260 730");
  check_equal(shop.summary("narrow.mp4"), "6 of 480x360");
  check_equal(shop.summary("still.png"), "1 of 1260x730");
}

}  // namespace cudafx::test
