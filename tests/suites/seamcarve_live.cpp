// The qualities that mode=live must hold at its default settings. Set CUDAFX_SHOW_FIGURES to
// see the measurements.

#include <algorithm>
#include <iostream>

#include "support/pipeline.h"
#include "support/rig.h"

namespace cudafx::test {
namespace {

void show(const std::string& what, double figure) {
  if (g_getenv("CUDAFX_SHOW_FIGURES") != nullptr)
    std::cout << "\n  " << what << ": " << figure << std::flush;
}

// Adds up how much the luma changes from frame to frame, as a mean over the pixels.
class Change {
 public:
  void add(Picture frame) {
    if (last_) {
      const int pixels = frame.size().width * frame.size().height;
      int64_t sum = 0;
      for (int i = 0; i < pixels; ++i) sum += std::abs(frame.bytes()[i] - last_->bytes()[i]);
      total_ += static_cast<double>(sum) / pixels;
    }
    last_ = std::move(frame);
  }
  double total() const { return total_; }

 private:
  std::optional<Picture> last_;
  double total_ = 0;
};

// The mean width, over its true width, of a textured square that crosses a flat scene.
double subject_width(int target, int speed, const std::string& settings) {
  constexpr int kSide = 64;
  const Picture texture = Picture::noise("GRAY8", {kSide, kSide}, 1);
  Rig rig(concat("cudaseamcarve width=", target, ' ', settings));
  double sum = 0;
  int rows = 0;
  for (int left = 10; left + kSide < 310; left += speed) {
    const Picture out = rig.process(Picture::painted("GRAY8", {320, 96}, [&](int, int x, int y) {
      return x >= left && x < left + kSide && y >= 16 && y < 16 + kSide
                 ? 130 + texture.at(0, x - left, y - 16) % 120
                 : 40;
    }));
    for (int y = 16; y < 16 + kSide; ++y, ++rows)
      sum += static_cast<double>(
          std::ranges::count_if(out.row(0, y), [](int gray) { return gray > 85; }));
  }
  return sum / rows / kSide;
}

// The mean energy, in the original, of the pixels that carving a quarter of the width removes.
double removed_energy(const Picture& gray, const char* mode) {
  const auto [width, height] = gray.size();
  const Picture labelled = Picture::painted("Y444", gray.size(), [&](int c, int x, int y) {
    return c == 0 ? gray.at(0, x, y) : c == 1 ? x % 256 : x / 256;
  });
  const Picture out =
      process(concat("cudaseamcarve mode=", mode, " width=", width - width / 4), labelled);
  std::vector<std::vector<int>> energy = sobel_energy(gray);
  double sum = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < out.size().width; ++x)
      energy[y].at(out.at(1, x, y) + 256 * out.at(2, x, y)) = 0;
    for (const int left_over : energy[y]) sum += left_over;
  }
  return sum / height / (width - out.size().width);
}

}  // namespace

CASE_NEEDING(Media, fixed_views_stay_steady) {
  for (const auto& [clip, width] : {std::pair{"car-detection.mp4", 768},
                                    {"bottle-detection.mp4", 640},
                                    {"one-by-one-person-detection.mp4", 768}}) {
    Pipeline pipeline(concat(
        "filesrc location=", media_path(clip),
        " ! decodebin ! videoconvert ! video/x-raw,format=NV12 ! tee name=t ",
        "t. ! queue ! appsink name=in sync=false max-buffers=4 t. ! queue ! cudaseamcarve width=",
        width * 3 / 4, " ! appsink name=out sync=false max-buffers=4"));
    pipeline.set_state(GST_STATE_PLAYING);
    Change in;
    Change out;
    while (const SamplePtr sample = pipeline.pull()) {
      out.add(picture_of(sample));
      in.add(picture_of(pipeline.pull("in")));
    }
    const double ratio = out.total() / in.total();
    show(clip, ratio);
    check(ratio <= 1.25, clip, " changes ", ratio, " times as much as its input");
  }
}

CASE_NEEDING(Media, small_moving_things_leave_a_photograph_still) {
  for (const char* still : {"astronaut.png", "coffee.png", "rocket.jpg"}) {
    const Picture photo = decode(still, "GRAY8").at(0);
    Rig rig("cudaseamcarve width=384");
    Change in;
    Change out;
    for (int frame = 0; frame < 100; ++frame) {
      const Picture scene = Picture::painted("GRAY8", {512, 384}, [&](int, int x, int y) {
        const int block = (y - 20) / 58;
        const Rect dark{10 + 55 * block + 2 * frame, 20 + 58 * block, 14, 40};
        return block < 6 && !dark.intersection({x, y, 1, 1}).empty() ? 20 : photo.at(0, x, y);
      });
      in.add(scene);
      out.add(rig.process(scene));
    }
    const double ratio = out.total() / in.total();
    show(still, ratio);
    check(ratio <= 1.1, "over ", still, " the change is ", ratio, " times the input's");
  }
}

CASE_NEEDING(Media, seams_give_way_to_a_large_subject_in_front_of_a_photograph) {
  const Picture texture = Picture::noise("GRAY8", {64, 240}, 1);
  for (const char* still : {"astronaut.png", "coffee.png", "rocket.jpg"}) {
    const Picture photo = decode(still, "GRAY8").at(0);
    Rig rig("cudaseamcarve width=384");
    double kept = 0;
    int rows = 0;
    for (int left = 10; left + 64 < 500; left += 3) {
      // The second component marks the subject.
      const Picture out =
          rig.process(Picture::painted("Y444", {512, 384}, [&](int c, int x, int y) {
            if (Rect{left, 100, 64, 240}.intersection({x, y, 1, 1}).empty())
              return c == 0 ? photo.at(0, x, y) : 0;
            return c == 0 ? 130 + texture.at(0, x - left, y - 100) % 120 : 255;
          }));
      for (int y = 100; y < 340; ++y, ++rows) {
        for (const int mark : out.row(1, y)) kept += mark / 255.0;
      }
    }
    const double ratio = kept / rows / 64;
    show(still, ratio);
    check(ratio >= 0.85, "over ", still, " its width is ", ratio);
  }
}

CASE(a_moving_subject_keeps_its_width) {
  for (const int target : {240, 400}) {
    for (const int speed : {2, 5}) {
      const double ratio = subject_width(target, speed, "");
      show(concat("to ", target, " at ", speed, " pixels a frame"), ratio);
      check(std::abs(ratio - 1) <= 0.05, "at ", speed, " pixels a frame, to ", target,
            ", its width is ", ratio);
    }
  }
}

CASE_NEEDING(Media, stills_lose_little_more_than_with_exact) {
  for (const char* still :
       {"coffee.png", "chelsea.png", "astronaut.png", "rocket.jpg", "flower_444.jpg"}) {
    const Picture gray = decode(still, "GRAY8").at(0);
    const double ratio = removed_energy(gray, "live") / removed_energy(gray, "exact");
    show(still, ratio);
    check(ratio <= 1.25, still, " loses ", ratio, " times the energy");
  }
}

CASE(history_is_dropped_at_a_cut_a_flush_and_without_stability) {
  const Picture first = Picture::noise("RGBA", {160, 40}, 1);
  const Picture cut = Picture::noise("RGBA", {160, 40}, 2);
  const Picture similar = Picture::painted("RGBA", {160, 40}, [&](int c, int x, int y) {
    return first.at(c, x, y) ^ cut.at(c, x, y) % 16;
  });
  const auto is_fresh = [&](const std::string& settings, const Picture& second, bool flush) {
    Rig rig("cudaseamcarve width=120 " + settings);
    rig.process(first);
    if (flush) rig.flush();
    return rig.process(second) == process("cudaseamcarve width=120", second);
  };
  check(!is_fresh("", similar, false), "there is no history");
  check(is_fresh("", cut, false), "history outlasts a scene cut");
  check(is_fresh("", similar, true), "history outlasts a flush");
  check(is_fresh("stability=0", similar, false), "stability=0 has history");
}

CASE_NEEDING(Gpu, both_back_ends_choose_the_same_seams) {
  for (const char* settings :
       {"width=230 height=50", "width=400 energy=forward", "height=80 zones=\"40,10,100,30\"",
        // These run out of room after some passes: for bands alone, and for any seam.
        "width=200 zones=\"0,0,150,9;120,60,181,10\"",
        "width=150 energy=forward zones=\"30,20,200,9\""}) {
    const auto on = [&](const char* backend) {
      Pipeline pipeline(
          concat("videotestsrc num-buffers=4 pattern=smpte horizontal-speed=2 ! "
                 "video/x-raw,format=NV12,width=301,height=70 ! cudaseamcarve name=carver ",
                 settings, " ! appsink name=out sync=false"));
      gst_util_set_object_arg(G_OBJECT(pipeline.element("carver").get()), "backend", backend);
      return pipeline.frames();
    };
    const std::vector<Picture> on_cpu = on("cpu");
    check(on_cpu.size() == 4 && on_cpu == on("cuda"), "they differ with ", settings);
  }
}

}  // namespace cudafx::test
